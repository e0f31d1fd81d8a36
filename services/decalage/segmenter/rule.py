"""The commit rule: which mark a word gets, and when that is settled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from decalage.segmenter.labels import Mark

# Gaps shorter than this are how words follow one another, not pauses.
SHORT_PAUSE_S = 0.1


@dataclass(frozen=True)
class Rule:
    min_wait_words: int
    max_wait_words: int
    sure: float = 1.0
    """Between the two waits, a mark is committed as soon as it is this probable."""
    comma_bias: float = 0.0
    end_bias: float = 0.0
    usual_length: int = 30
    long_bias: float = 0.1
    """Added to the odds of an end for each word past the usual length."""
    short_bias: float = 0.0
    """Taken from them for each word short of it."""
    pause_weight: float = 0.0
    long_pause_s: float = 2.0
    """A pause in the audio that always ends the sentence."""

    def choose(
        self, odds: Sequence[float], *, ahead: int, length: float, pause_s: float
    ) -> tuple[Mark, bool]:
        """The mark after the `length`th word of a sentence, and whether to commit it."""
        excess = length - self.usual_length
        pause = self.pause_weight * math.log(max(pause_s / SHORT_PAUSE_S, 1.0))
        end = self.end_bias + pause + excess * (self.long_bias if excess > 0 else self.short_bias)
        weights = {
            Mark.NONE: math.exp(odds[Mark.NONE]),
            Mark.COMMA: math.exp(odds[Mark.COMMA] + self.comma_bias + pause / 2),
            ending(odds): end_probability(odds) * math.exp(end),
        }
        mark = max(weights, key=weights.__getitem__)
        is_sure = weights[mark] >= self.sure * sum(weights.values())
        return mark, ahead >= (self.min_wait_words if is_sure else self.max_wait_words)


def ending(odds: Sequence[float]) -> Mark:
    """The mark to use, given that the sentence ends here."""
    return Mark.QUESTION if odds[Mark.QUESTION] > odds[Mark.PERIOD] else Mark.PERIOD


def end_probability(odds: Sequence[float]) -> float:
    return math.exp(odds[Mark.PERIOD]) + math.exp(odds[Mark.QUESTION])
