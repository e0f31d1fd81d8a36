"""Follows each word of a session into one caption language."""

import math
from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel

from decalage.latency import histogram
from decalage.latency.stages import draft_ms, final_ms
from decalage.protocol.stages import Segment
from decalage.protocol.timings import Span, WordRecord
from decalage.protocol.words import split_words


class Timeline(BaseModel):
    """Holds only what the words that are not yet final still need."""

    language: str
    captioned: dict[int, Span | None] = {}
    """The first pass of each position that has been translated; None if nothing was translated."""
    final_length: int = 0
    """Words in the final captions so far."""
    peaks: list[tuple[float, int]] = []
    """When the shown text, finals and tail together, reached each new greatest length."""

    def publish(
        self,
        done: Sequence[tuple[Segment, str]],
        work: tuple[float, float] | None,
        counts: Counter[str],
        length_shown: int | None = None,
    ) -> list[WordRecord]:
        """Note that each segment now has its text, and return the finished records.

        `work` is when translating started and ended, or None for the transcript itself.
        `length_shown` counts the words on the screen, if some are held back.
        """
        lengths = [len(split_words(text)) for _, text in done]
        total = self.final_length + (sum(lengths) if length_shown is None else length_shown)
        if work and total > (self.peaks[-1][1] if self.peaks else self.final_length):
            self.peaks.append((work[1], total))

        records = []
        for (segment, _), length in zip(done, lengths, strict=True):
            for offset, word in enumerate(segment.times):
                position = segment.position + offset
                is_new = position not in self.captioned
                if not (is_new or segment.sentence.final):
                    continue
                spans = dict(word.spans)
                first = self.captioned.setdefault(position, _after(spans["segmenter_draft"], work))
                if first:
                    spans["first_pass"] = first
                if is_new:
                    histogram.count(counts, draft_ms(word.model_copy(update={"spans": spans})))
                if not segment.sentence.final:
                    continue
                if last := _after(spans["segmenter"], work):
                    spans["second_pass"] = last
                place = self.final_length + math.ceil(length * (offset + 1) / len(segment.times))
                reached = next((at for at, peak in self.peaks if peak >= place), 0.0)
                record = WordRecord(
                    word=word.word,
                    spoken=word.spoken,
                    spans=spans,
                    position=position,
                    sentence=segment.sentence.index,
                    language=self.language,
                    visible=max(reached, (first or spans["segmenter_draft"]).left),
                )
                histogram.count(counts, final_ms(record))
                records.append(record)
                del self.captioned[position]
            if segment.sentence.final:
                self.final_length += length
        self.peaks = [peak for peak in self.peaks if peak[1] > self.final_length]
        return records


def _after(previous: Span, work: tuple[float, float] | None) -> Span | None:
    return Span(previous.left, previous.left, *work) if work else None
