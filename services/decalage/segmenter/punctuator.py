"""The interface behind which the punctuation methods stand."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from decalage.segmenter.labels import Case
from decalage.segmenter.rule import Rule


class Score(NamedTuple):
    marks: tuple[float, float, float, float]
    """Log-probability of each `Mark` after the word."""
    case: Case


class Punctuator(Protocol):
    history_words: int
    """How many earlier words it reads."""
    rule: Rule
    spellings: dict[str, str]
    """Bare words that are always written one way, such as iPhone."""

    @abstractmethod
    def score(self, words: Sequence[str], first: int) -> list[Score]:
        """Score the bare `words` from `first` on; those before it are the history stack."""

    def score_all(self, requests: Sequence[tuple[Sequence[str], int]]) -> list[list[Score]]:
        """The same for several talks, where that can be done faster together."""
        return [self.score(words, first) for words, first in requests]
