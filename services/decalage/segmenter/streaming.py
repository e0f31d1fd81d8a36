"""The `streaming` method: one pass of the tagger over the history stack and the newer words."""

from collections.abc import Sequence
from dataclasses import replace

from decalage.segmenter.punctuator import Punctuator, Score
from decalage.segmenter.rule import Rule
from decalage.segmenter.tagger import TrainedTagger

RULE = Rule(
    min_wait_words=2,
    max_wait_words=4,
    sure=0.97,
    comma_bias=0.5,
    end_bias=0.75,
    long_bias=0.02,
    pause_weight=1.0,
)
# Chinese prose joins with commas what captions should show as sentences.
HAN_RULE = replace(RULE, max_wait_words=6, sure=0.5, comma_bias=-0.25, end_bias=1.5, long_bias=0.05)
# More words than this are scored in several spans, each with context on both sides.
SPAN_WORDS = 32


class StreamingPunctuator(Punctuator):
    history_words = 20

    def __init__(self, tagger: TrainedTagger, rule: Rule = RULE) -> None:
        self._tagger = tagger
        self.rule = rule
        self.spellings = tagger.spellings

    def score(self, words: Sequence[str], first: int) -> list[Score]:
        return self.score_all([(words, first)])[0]

    def score_all(self, requests: Sequence[tuple[Sequence[str], int]]) -> list[list[Score]]:
        spans, kept = [], []
        for at, (words, first) in enumerate(requests):
            for start in range(first, len(words), SPAN_WORDS):
                left = max(0, start - self.history_words)
                right = start + SPAN_WORDS + self.rule.max_wait_words
                is_last = right >= len(words)
                spans.append(words[left:right])
                kept.append(
                    (at, slice(start - left, None if is_last else start - left + SPAN_WORDS))
                )
                if is_last:
                    break
        scores: list[list[Score]] = [[] for _ in requests]
        for (at, own), tagged in zip(kept, self._tagger.tag_all(spans), strict=True):
            scores[at] += tagged[own]
        return scores
