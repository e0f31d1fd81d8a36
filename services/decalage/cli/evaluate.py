"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from decalage.cli import options
from decalage.errors import UserError
from decalage.evaluation.oracle import Oracle
from decalage.protocol.languages import language_of, targets_of
from decalage.segmenter.method import Method


def evaluate(
    file: Annotated[
        Path, Argument(help="The truth: talks in .jsonl, marks in .tsv, or plain text")
    ],
    to: Annotated[str | None, Option(help="Also score translation into this language")] = None,
    source: options.Source = "en",
    streams: Annotated[
        Path | None, Option(help="Recognisers' replay files, named ID.jsonl, to use as the input")
    ] = None,
    drafts: Annotated[bool, Option(help="Translate every update, for erasure and lag")] = False,
    oracle: Annotated[
        Oracle | None, Option(help="Give the translator this much of the truth; run no punctuator")
    ] = None,
    save: Annotated[Path | None, Option(help="Write the scored translation here")] = None,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    model: options.Model = options.DEFAULT_MODEL,
    threads: options.Threads = 1,
) -> None:
    """Score punctuation and translation through the code that serves, and print JSON."""
    from decalage.evaluation.report import Evaluation, with_recordings
    from decalage.evaluation.talks import read_talks
    from decalage.translator.engine import Engine

    language = language_of(source)
    target = language_of(to) if to and language_of(to) != language else None
    if not target and (drafts or oracle or save):
        raise UserError("--drafts, --oracle and --save need a target language: give --to")
    pairs = with_recordings(read_talks(file, language, target), streams)
    evaluation = Evaluation(language, options.catalogue(method, punctuator, threads).load)
    if target:
        engine = Engine.load(model, threads)
        evaluation.translating = engine, targets_of(language, [target], engine.pairs)[0]
    if oracle:
        report, lines = evaluation.oracle([talk for talk, _ in pairs], oracle)
    else:
        report, lines = evaluation.pipeline(pairs, drafts=drafts)
    if save:
        save.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    print(json.dumps(report))
