"""The `decalage` command. Each command imports what it needs when it runs, to start quickly."""

import io
import logging
import sys

import typer
from pydantic import ValidationError

from decalage.cli import (
    demo,
    evaluate,
    follow,
    health,
    listen,
    models,
    replay,
    services,
    texts,
    train,
    workers,
)
from decalage.errors import UserError
from decalage.protocol.codes import RefusalError
from decalage.protocol.messages import explain

app = typer.Typer(
    help="Real-time punctuation and translation of a speech recogniser's live output.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    services.serve,
    listen.listen,
    replay.replay,
    follow.follow,
    texts.punctuate,
    texts.translate,
    evaluate.evaluate,
    services.ingest,
    workers.segmenter,
    workers.translator,
    health.health,
):
    app.command()(command)
app.add_typer(models.app, name="models")
app.add_typer(train.app, name="train")


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="decalage")
    except (UserError, RefusalError) as error:
        sys.exit(f"error: {error}")
    except ValidationError as error:  # a text that breaks one of the protocol's limits
        sys.exit(f"error: {explain(error)}")
