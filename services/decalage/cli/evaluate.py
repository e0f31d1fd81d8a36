"""The `evaluate` command."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from decalage.cli import options
from decalage.errors import UserError
from decalage.evaluation.oracle import Oracle
from decalage.files import read_lines
from decalage.protocol.languages import language_of
from decalage.protocol.messages import DEFAULT_STEADINESS, FINALS_ONLY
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
    against: Annotated[
        Path | None, Option(help="Compare with a translation that --save wrote")
    ] = None,
    steadiness: Annotated[
        int, Option(min=0, max=FINALS_ONLY, help="For --drafts")
    ] = DEFAULT_STEADINESS,
    context: Annotated[
        Literal["live", "both-sides", "other-talk", "none"],
        Option(help="What the second pass sees"),
    ] = "live",
    passes: options.Passes = 2,
    beam: options.Beam = None,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    model: options.Models = None,
    threads: options.Threads = 1,
    device: options.Device = "auto",
) -> None:
    """Score punctuation and translation through the code that serves, and print JSON."""
    from decalage.evaluation.documents import Sight
    from decalage.evaluation.report import Evaluation, Translating, with_recordings
    from decalage.evaluation.talks import read_talks

    language = language_of(source)
    target = language_of(to) if to and language_of(to) != language else None
    if not target and (drafts or oracle or save or against):
        raise UserError("--drafts, --oracle, --save and --against need a target: give --to")
    pairs = with_recordings(read_talks(file, language, target), streams)
    evaluation = Evaluation(language, options.catalogue(method, punctuator, threads, device).load)
    if target:
        router = options.translator_for((language, target), model, threads, device, beam)
        baseline = read_lines(against) if against else []
        evaluation.translating = Translating(router, target, passes, Sight(context), baseline)
    if oracle:
        report, lines = evaluation.oracle([talk for talk, _ in pairs], oracle)
    else:
        report, lines = evaluation.pipeline(pairs, steadiness if drafts else None)
    if save:
        save.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    print(json.dumps(report))
