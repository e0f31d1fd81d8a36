"""The `ngram` method: a 4-gram language model over two words either side of a possible mark."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from decalage.errors import UserError
from decalage.models.hub import fetch
from decalage.segmenter.folder import NGRAM, Manifest
from decalage.segmenter.labels import Case, Mark
from decalage.segmenter.punctuator import Punctuator, Score
from decalage.segmenter.rule import Rule

SIDE_WORDS = 2
# Bare words are lower-case, so none can be taken for one of these.
MARK_TOKENS = {Mark.NONE: "", Mark.COMMA: "@COMMA", Mark.PERIOD: "@STOP", Mark.QUESTION: "@ASK"}
# The two length biases are the paper's dynamic scaling factor.
RULE = Rule(
    SIDE_WORDS,
    SIDE_WORDS,
    comma_bias=1.0,
    end_bias=1.5,
    usual_length=15,
    long_bias=0.02,
    short_bias=0.05,
    long_pause_s=1.0,
)


class NgramPunctuator(Punctuator):
    history_words = SIDE_WORDS - 1

    def __init__(self, folder: Path, rule: Rule = RULE) -> None:
        try:
            import kenlm
        except ImportError as error:
            raise UserError("the ngram method needs the extra: uv sync --extra ngram") from error
        self.spellings = Manifest.read(folder).spelling_of()
        self._model = kenlm.Model(str(fetch(str(folder), NGRAM)))
        self.rule = rule

    def score(self, words: Sequence[str], first: int) -> list[Score]:
        scores = []
        for at in range(first + 1, len(words) + 1):
            before, after = words[max(0, at - SIDE_WORDS) : at], words[at : at + SIDE_WORDS]
            texts = (" ".join([*before, token, *after]) for token in MARK_TOKENS.values())
            odds = np.array([self._model.score(text, bos=False, eos=False) for text in texts])
            odds *= math.log(10)
            scores.append(Score(tuple((odds - np.logaddexp.reduce(odds)).tolist()), Case.LOWER))
        return scores
