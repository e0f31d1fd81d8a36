"""The `streaming` method: one pass of the tagger over the history stack and the newer words."""

from collections.abc import Sequence
from dataclasses import replace

from decalage.segmenter.punctuator import Score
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


class StreamingPunctuator:
    history_words = 20

    def __init__(self, tagger: TrainedTagger, rule: Rule = RULE) -> None:
        self._tagger = tagger
        self.rule = rule
        self.spellings = tagger.spellings

    def score(self, words: Sequence[str], first: int) -> list[Score]:
        scores: list[Score] = []
        while (start := first + len(scores)) < len(words):
            left = max(0, start - self.history_words)
            right = start + SPAN_WORDS + self.rule.max_wait_words
            tagged = self._tagger.tag(words[left:right])[start - left :]
            scores += tagged if right >= len(words) else tagged[:SPAN_WORDS]
        return scores
