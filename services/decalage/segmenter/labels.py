"""What a punctuator decides about a word, and how the word is then written."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache


class Mark(IntEnum):
    """The mark after a word."""

    NONE = 0
    COMMA = 1
    PERIOD = 2
    QUESTION = 3

    @property
    def ends_sentence(self) -> bool:
        return self >= Mark.PERIOD


class Case(IntEnum):
    """How a word is written in the middle of a sentence."""

    LOWER = 0
    CAPITAL = 1
    UPPER = 2
    MIXED = 3


# Their full stop never ends a sentence.
TITLES = frozenset({"mr", "mrs", "ms", "dr", "prof", "vs", "e.g", "i.e", "z.b", "bzw"})
# Theirs may.
ABBREVIATIONS = TITLES | {"etc", "st", "mt", "jr", "sr", "inc", "ltd", "corp", "approx", "usw"}

_OPENERS = "\"'“‘«„([{¿¡「『（《〈【"
_CLOSERS = "\"'”’»)]}」』）》〉】“"
_MARKS = ".,;:!?…。，、；：！？؟،।"
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.){2,}|[A-HJ-Z]\.")
# Every update asks about the same few dozen words again.
_remembered = lru_cache(maxsize=4096)


@_remembered
def core(word: str) -> str:
    """The word without the quotes, brackets and marks around it."""
    return word.lstrip(_OPENERS).rstrip(_CLOSERS + _MARKS)


@_remembered
def bare(word: str) -> str:
    """The word as a model sees it, and as two hypotheses are compared."""
    return unicodedata.normalize("NFC", core(word) or word).lower().replace("’", "'")


def is_title(word: str) -> bool:
    return word.lstrip(_OPENERS).removesuffix(".").lower() in TITLES


def is_abbreviation(word: str) -> bool:
    """Whether the word ends in a full stop of its own, as `dr.` and `u.s.` do."""
    return word.endswith(".") and (
        bare(word) in ABBREVIATIONS or bool(_DOTTED.fullmatch(word.lstrip(_OPENERS)))
    )


@_remembered
def written_mark(word: str) -> Mark:
    """The mark that `word` already carries."""
    text = word.rstrip(_CLOSERS)
    if not text or text[-1] not in _MARKS or is_abbreviation(text):
        return Mark.NONE
    if text[-1] in "?？؟":
        return Mark.QUESTION
    return Mark.COMMA if text[-1] in ",:，、：،" else Mark.PERIOD


def written_case(word: str) -> Case:
    text = core(word)
    if text == text.lower():
        return Case.LOWER
    if text[1:] == text[1:].lower():
        return Case.CAPITAL
    return Case.UPPER if text == text.upper() else Case.MIXED


def has_final_mark(word: str) -> bool:
    """Whether the mark that `word` carries could end a sentence; a semicolon could not."""
    return written_mark(word).ends_sentence and word.rstrip(_CLOSERS)[-1] not in ";；"
