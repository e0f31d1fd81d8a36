"""Percentiles from DDSketch (Masson et al. 2019), kept as a count for each `stage bin`.

Counts merge by addition, so workers add to them in Redis and a reader sums any set of them.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping

from ddsketch import DDSketch
from ddsketch.mapping import LogarithmicMapping
from pydantic import BaseModel, Field

# The bins are stored, so changing this changes the session format.
RELATIVE_ACCURACY = 0.01
# From here to a day there are about 1,150 bins, which bounds a stage's memory.
SMALLEST_MS = 0.01

_BINS = LogarithmicMapping(RELATIVE_ACCURACY)


class Percentiles(BaseModel):
    count: int
    p50_ms: float
    p95_ms: float
    p99_ms: float


class Erasure(BaseModel):
    erased_words: int = Field(description="Translated words that were shown and taken back")
    final_words: int
    per_word: float | None = Field(description="Their ratio: normalised erasure")


def erasure(histogram: Mapping[str, int]) -> Erasure:
    erased, final = histogram.get("erased_words", 0), histogram.get("final_words", 0)
    ratio = round(erased / final, 3) if final else None
    return Erasure(erased_words=erased, final_words=final, per_word=ratio)


def count(histogram: Counter[str], milliseconds: Mapping[str, float]) -> None:
    """Count one word in each of its stages."""
    for stage, value in milliseconds.items():
        histogram[f"{stage} {_BINS.key(max(value, SMALLEST_MS))}"] += 1


def percentiles(histogram: Mapping[str, int]) -> dict[str, Percentiles]:
    sketches = defaultdict[str, DDSketch](lambda: DDSketch(RELATIVE_ACCURACY))
    for name, words in histogram.items():
        stage, _, key = name.partition(" ")
        if key:  # a plain key is a count of something else
            sketches[stage].add(_BINS.value(int(key)), words)

    def at(sketch: DDSketch, quantile: float) -> float:
        return round(sketch.get_quantile_value(quantile) or 0.0, 1)

    return {
        stage: Percentiles(
            count=round(sketch.count),
            p50_ms=at(sketch, 0.5),
            p95_ms=at(sketch, 0.95),
            p99_ms=at(sketch, 0.99),
        )
        for stage, sketch in sorted(sketches.items())
    }
