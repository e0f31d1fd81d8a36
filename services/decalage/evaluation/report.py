"""Scores a set of talks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from decalage.errors import UserError
from decalage.evaluation.bleu import bleu, resegment
from decalage.evaluation.documents import Sight, scores, translated
from decalage.evaluation.marks import MarkScore
from decalage.evaluation.oracle import Oracle
from decalage.evaluation.running import Captioned, run_segmenter
from decalage.evaluation.talks import Talk
from decalage.formats.logs import read_log
from decalage.formats.recording import Recorded
from decalage.latency.histogram import erasure, percentiles
from decalage.segmenter.local import final_texts
from decalage.segmenter.punctuator import Punctuator
from decalage.translator.core import Translator
from decalage.translator.router import Router


def with_recordings(talks: list[Talk], streams: Path | None) -> list[tuple[Talk, list[Recorded]]]:
    """Pair each talk with `streams`/ID.jsonl, the one file `streams`, or its own words."""
    if streams is None:
        pairs = [(talk, talk.word_by_word()) for talk in talks]
    elif streams.is_file() and len(talks) == 1:
        pairs = [(talks[0], read_log(streams))]
    else:
        files = ((talk, streams / f"{talk.id}.jsonl") for talk in talks)
        pairs = [(talk, read_log(file)) for talk, file in files if file.is_file()]
    if not any(line.final or line.partial for _, recording in pairs for line in recording):
        raise UserError(
            f"{streams} has no ID.jsonl for any talk" if streams else "no words to score"
        )
    return pairs


@dataclass
class Translating:
    router: Router
    target: str
    passes: int = 2
    sight: Sight = Sight.LIVE
    baseline: Sequence[str] = ()
    """Another system's lines, for a paired comparison."""


@dataclass
class Evaluation:
    source: str
    load: Callable[[str], Punctuator]
    translating: Translating | None = None

    def pipeline(
        self, pairs: Sequence[tuple[Talk, list[Recorded]]], steadiness: int | None = None
    ) -> tuple[dict[str, object], list[str]]:
        """Score punctuation, and translation if asked. Also return the resegmented translation.

        With a `steadiness`, every update is translated, and the finals are the live ones.
        """
        self.load(self.source)
        marks, captioned, cpu_s, asked = MarkScore(), Captioned(), 0.0, self.translating
        sources, talks = [], [talk for talk, _ in pairs]
        for talk, recording in tqdm(pairs, unit="talk", disable=None):
            targets = [asked.target] if asked else []
            run = run_segmenter(recording, self.load, self.source, targets, steadiness)
            sources.append(final_texts(run.outputs))
            marks.add(talk.truth, sources[-1], run.waits)
            cpu_s += run.cpu_s
            if asked and steadiness is not None:
                captioned.add(run.outputs, Translator(asked.router, asked.passes))
        report = marks.report() | {"cpu_ms_a_word": round(1000 * cpu_s / len(marks.marks), 2)}
        if not asked:
            return report, []
        if captioned.finals:
            report["erasure"] = erasure(captioned.histogram).per_word
            report["translator_cpu_s"] = round(captioned.cpu_s, 1)
            lags = percentiles(captioned.histogram)
            for stage in ("visible", "final_caption"):
                report[f"{stage}_p50_ms"] = lags[stage].p50_ms
            report["last_draft_bleu"] = _scored(talks, captioned.last_drafts, (), False)[0]["bleu"]
        outputs = captioned.finals or self._translated(asked, sources)
        scored, lines = _scored(talks, outputs, asked.baseline, False)
        return report | scored, lines

    def oracle(self, talks: Sequence[Talk], step: Oracle) -> tuple[dict[str, object], list[str]]:
        assert self.translating
        outputs = self._translated(self.translating, [step.sentences(talk) for talk in talks])
        return _scored(talks, outputs, self.translating.baseline, step != Oracle.NOTHING)

    def _translated(self, asked: Translating, sources: Sequence[list[str]]) -> list[list[str]]:
        languages = self.source, asked.target
        return translated(asked.router, sources, languages, asked.passes, asked.sight)


def _scored(
    talks: Sequence[Talk], outputs: Sequence[list[str]], baseline: Sequence[str], is_aligned: bool
) -> tuple[dict[str, object], list[str]]:
    references = [talk.references for talk in talks]
    if not is_aligned:
        outputs = list(map(resegment, outputs, references))
    lines = [line for output in outputs for line in output]
    if baseline and len(baseline) != len(lines):
        raise UserError(f"the baseline has {len(baseline)} lines, and the talks {len(lines)}")
    remaining = iter(baseline)
    others = [list(islice(remaining, len(each))) for each in references] if baseline else None
    report = bleu(lines, [line for each in references for line in each])
    return report | scores(outputs, references, others), lines
