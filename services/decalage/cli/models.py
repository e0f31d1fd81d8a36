"""The `models` commands."""

import sys
from typing import Annotated

from typer import Option, Typer

from decalage.cli import options
from decalage.cli.listen import require_extra
from decalage.protocol.languages import language_of
from decalage.segmenter.method import Method

app = Typer(help="Manage the models.", no_args_is_help=True)


@app.command()
def pull(
    sources: Annotated[
        list[str] | None,
        Option(
            "--from",
            envvar="DECALAGE_FROM",
            help="A language that will be spoken, besides English; may be repeated",
        ),
    ] = None,
    model: options.Models = None,
    pair: options.LanguagePairs = None,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    device: options.Device = "auto",
    whisper: Annotated[
        str | None, Option(help="Also this model for `listen`, such as openai/whisper-base")
    ] = None,
) -> None:
    """Download and convert what `serve` needs with these options, so that it needs no network."""
    languages = ["en", *map(language_of, sources or ())]
    if whisper:
        require_extra()
        from decalage.listening.recogniser import prepare

        prepare(whisper)
    pairs = options.translators(model, pair, options.ALL_CORES, device).pairs
    catalogue = options.catalogue(method, punctuator, options.ALL_CORES, device)
    spoken = dict.fromkeys([*languages, *pairs])
    for language in spoken:
        catalogue.load(language)
    for language in spoken:
        targets = ", ".join(pairs.get(language, ()))
        print(f"{language}: punctuation{f', and translation to {targets}' if targets else ' only'}")
    print("These now work with no network.", file=sys.stderr)
