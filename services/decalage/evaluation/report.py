"""Scores a set of talks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from decalage.errors import UserError
from decalage.evaluation.bleu import bleu, resegment
from decalage.evaluation.marks import MarkScore
from decalage.evaluation.oracle import Oracle
from decalage.evaluation.running import Captioned, run_segmenter
from decalage.evaluation.talks import Talk
from decalage.ingest.recording import Recorded, read_recording
from decalage.latency.histogram import percentiles
from decalage.segmenter.local import final_texts
from decalage.segmenter.punctuator import Punctuator
from decalage.translator.core import Translator
from decalage.translator.engine import Engine


def with_recordings(talks: list[Talk], streams: Path | None) -> list[tuple[Talk, list[Recorded]]]:
    """Pair each talk with `streams`/ID.jsonl, the one file `streams`, or its own words."""
    if streams is None:
        pairs = [(talk, talk.word_by_word()) for talk in talks]
    elif streams.is_file() and len(talks) == 1:
        pairs = [(talks[0], read_recording(streams))]
    else:
        files = ((talk, streams / f"{talk.id}.jsonl") for talk in talks)
        pairs = [(talk, read_recording(file)) for talk, file in files if file.is_file()]
    if not any(line.final or line.partial for _, recording in pairs for line in recording):
        raise UserError(
            f"{streams} has no ID.jsonl for any talk" if streams else "no words to score"
        )
    return pairs


@dataclass
class Evaluation:
    source: str
    load: Callable[[str], Punctuator]
    translating: tuple[Engine, str] | None = None
    """The engine and the target."""

    def pipeline(
        self, pairs: Sequence[tuple[Talk, list[Recorded]]], *, drafts: bool = False
    ) -> tuple[dict[str, object], list[str]]:
        """Score punctuation, and translation if asked. Also return the resegmented translation."""
        self.load(self.source)
        marks, captioned, cpu_s = MarkScore(), Captioned(), 0.0
        sources = []
        for talk, recording in tqdm(pairs, unit="talk", disable=None):
            targets = self.translating[1:] if self.translating else ()
            run = run_segmenter(recording, self.load, self.source, targets)
            sources.append(final_texts(run.outputs))
            marks.add(talk.truth, sources[-1], run.waits)
            cpu_s += run.cpu_s
            if drafts and self.translating:
                captioned.add(run.outputs, Translator(self.translating[0]))
        report = marks.report() | {"cpu_ms_a_word": round(1000 * cpu_s / len(marks.marks), 2)}
        if captioned.final_words:
            report["erasure"] = round(captioned.erased_words / captioned.final_words, 2)
            report["translator_cpu_s"] = round(captioned.cpu_s, 1)
            lags = percentiles(captioned.histogram)
            for stage in ("visible", "final_caption"):
                report[f"{stage}_p50_ms"] = lags[stage].p50_ms
        translated, lines = self._bleu([talk for talk, _ in pairs], sources, is_aligned=False)
        return report | translated, lines

    def oracle(self, talks: Sequence[Talk], step: Oracle) -> tuple[dict[str, object], list[str]]:
        sources = [step.sentences(talk) for talk in talks]
        return self._bleu(talks, sources, is_aligned=step != Oracle.NOTHING)

    def _bleu(
        self, talks: Sequence[Talk], sources: Sequence[list[str]], *, is_aligned: bool
    ) -> tuple[dict[str, object], list[str]]:
        if not self.translating:
            return {}, []
        engine, target = self.translating
        flat = [sentence for sentences in sources for sentence in sentences]
        translations = iter(engine.translate_lines(flat, self.source, target))
        lines = []
        for talk, sentences in zip(talks, sources, strict=True):
            own = [next(translations) for _ in sentences]
            lines += own if is_aligned else resegment(own, talk.references)
        return bleu(lines, [line for talk in talks for line in talk.references]), lines
