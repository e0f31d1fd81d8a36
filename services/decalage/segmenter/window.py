"""The `window` method: the tagger in an overlapping window, with threshold voting."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from decalage.segmenter.labels import Mark
from decalage.segmenter.punctuator import Punctuator, Score
from decalage.segmenter.rule import Rule
from decalage.segmenter.tagger import TrainedTagger

WINDOW_WORDS = 10
THRESHOLD = 0.35
# A word is settled when the last window that holds it has voted.
RULE = Rule(WINDOW_WORDS - 1, WINDOW_WORDS - 1, comma_bias=0.25, end_bias=0.5, long_bias=0.0)


class WindowPunctuator(Punctuator):
    history_words = WINDOW_WORDS - 1

    def __init__(
        self, tagger: TrainedTagger, rule: Rule = RULE, threshold: float = THRESHOLD
    ) -> None:
        # A new word opens one new window; the other nine have been seen.
        self._tag = lru_cache(maxsize=4096)(tagger.tag)
        self._threshold = threshold
        self.rule = rule
        self.spellings = tagger.spellings

    def score(self, words: Sequence[str], first: int) -> list[Score]:
        ballots: list[list[Score]] = [[] for _ in words]
        last_start = max(0, len(words) - WINDOW_WORDS)
        for start in range(min(max(0, first - self.history_words), last_start), last_start + 1):
            window = tuple(words[start : start + WINDOW_WORDS])
            for at, score in enumerate(self._tag(window), start):
                ballots[at].append(score)
        return [self._count(votes) for votes in ballots[first:]]

    def _count(self, votes: list[Score]) -> Score:
        """Give each mark its share of the votes, and no mark the threshold that it must beat."""
        marks = Counter(vote.marks.index(max(vote.marks)) for vote in votes)
        comma, period, question = (
            math.log((marks[mark] + 0.01) / len(votes))
            for mark in (Mark.COMMA, Mark.PERIOD, Mark.QUESTION)
        )
        case = Counter(vote.case for vote in votes).most_common(1)[0][0]
        return Score((math.log(self._threshold), comma, period, question), case)
