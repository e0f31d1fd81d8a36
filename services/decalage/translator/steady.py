"""Keeps captions still: a word of a draft is shown once it has stood unchanged for a while.

What is shown stays until words that have stood as long contradict it. So the recogniser's
flicker, the punctuator's and the translator's own are all dealt with by one rule.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel
from rapidfuzz.distance import Prefix

from decalage.protocol.events import Sentence
from decalage.protocol.words import spaced_words, split_words

# A new source word tests a draft as much as this much waiting does.
WORD_S = 0.25


class Level(NamedTuple):
    hold_s: float
    draft_bias: float
    """A shown token stands in a draft unless another's logit is higher by more than this."""
    final_bias: float
    """The same for a finished sentence."""


# By a session's steadiness. One more than these shows finals only.
LEVELS = (
    Level(0.0, 0.0, 0.0),
    Level(0.3, 1.5, 0.5),
    Level(0.82, 3.0, 0.75),
    Level(1.5, 3.0, 0.75),
    Level(3.5, 3.0, 0.75),
)


def words_of(sentences: Sequence[Sentence]) -> list[str]:
    return [word for sentence in sentences for word in split_words(sentence.text)]


class Screen(BaseModel):
    """The words that a track would show, and how long each has stood."""

    words: list[str] = []
    ages_s: list[float] = []
    at: float = 0.0
    heard: int = 0
    """The most source words that there have been."""

    def show(
        self,
        sentences: list[Sentence],
        tail: list[Sentence],
        heard: int,
        now: float,
        hold_s: float,
    ) -> list[Sentence]:
        """What to show in place of `tail`, now that the translation is `sentences`."""
        words = words_of(sentences)
        passed_s = max(now - self.at, WORD_S * (heard - self.heard))
        ages_s = [age + passed_s for age in self.ages_s[: Prefix.similarity(words, self.words)]]
        ages_s += [0.0] * (len(words) - len(ages_s))
        finals = [sentence for sentence in sentences if sentence.final]
        settled = len(words_of(finals))
        # Words that vanish with nothing in their place get as long to come back.
        is_still = words == self.words and passed_s >= hold_s
        self.words, self.ages_s = words[settled:], [round(age, 2) for age in ages_s[settled:]]
        self.at, self.heard = now, max(heard, self.heard)

        shown = words_of(tail)
        agreed = Prefix.similarity(shown, words)
        ripe = max(settled, sum(age >= hold_s for age in ages_s))
        if ripe <= agreed < len(shown) and hold_s and not is_still:
            stale = [each for each in tail if not finals or each.index > finals[-1].index]
            if shown == words[:settled] + words_of(stale):
                return finals + stale
        return finals + _cut(sentences[len(finals) :], max(ripe, agreed) - settled)

    def due(self, tail: list[Sentence], hold_s: float) -> float | None:
        """When waiting alone will next change what is shown."""
        if words_of(tail) == self.words:
            return None
        waits = [hold_s - age for age in self.ages_s if age < hold_s]
        # While the speaker goes on, updates come sooner than this and no timer fires.
        return self.at + max(min(waits, default=hold_s), min(hold_s, 0.6)) + 0.01


def _cut(sentences: list[Sentence], count: int) -> list[Sentence]:
    """The first `count` words."""
    kept = []
    for sentence in sentences:
        words = spaced_words(sentence.text)
        if count > 0 and words:
            kept.append(sentence.model_copy(update={"text": "".join(words[:count]).lstrip()}))
        count -= len(words)
    return kept
