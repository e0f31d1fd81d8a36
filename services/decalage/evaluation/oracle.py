"""The punctuation paper's oracle steps: how much of the truth the translator is given."""

from enum import StrEnum
from itertools import pairwise
from typing import TYPE_CHECKING

from decalage.segmenter.labels import Mark

if TYPE_CHECKING:
    from decalage.evaluation.talks import Talk

# With no breaks at all, the words are cut at about a sentence's usual length.
UNBROKEN_WORDS = 20


class Oracle(StrEnum):
    NOTHING = "nothing"
    BREAKS = "breaks"
    STOPS = "stops"
    MARKS = "marks"
    EVERYTHING = "everything"

    def sentences(self, talk: "Talk") -> list[str]:
        if self == Oracle.EVERYTHING:
            return talk.sentences
        words, ends = list(talk.truth.words), talk.ends
        if self == Oracle.NOTHING:
            ends = [*range(UNBROKEN_WORDS, len(words), UNBROKEN_WORDS), len(words)]
        if self == Oracle.MARKS:
            marks: dict[int, str] = {Mark.COMMA: ",", Mark.PERIOD: ".", Mark.QUESTION: "?"}
            words = [w + marks.get(m, "") for w, m in zip(words, talk.truth.marks, strict=True)]
        lines = [" ".join(words[start:end]) for start, end in pairwise([0, *ends])]
        return [line and f"{line}." for line in lines] if self == Oracle.STOPS else lines
