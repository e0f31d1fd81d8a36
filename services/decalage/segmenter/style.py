"""Tells whether a recogniser writes its own case and marks, and reads its sentence ends."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from decalage.segmenter.labels import (
    Mark,
    bare,
    core,
    has_final_mark,
    is_abbreviation,
    is_title,
    written_mark,
)

# Written text has at least one mark in this many words; a stray mark proves nothing.
WORDS_PER_MARK = 80
# A talk that opens with a capital has this many words in which to show a mark.
PROBATION_WORDS = 25

_ORDINAL = re.compile(r"\d{1,2}\.")
_ORDINALS_TAKE_A_STOP = frozenset("de da no nb fi cs sk sl hr hu pl et lv tr".split())
# After an abbreviation a capital proves nothing ("U.S. Army"), unless it is on one of these.
_OPENING_WORDS = frozenset(
    "a an and but he how i if in it my now our she so that the then there these they this we "
    "what when why you der die das er es ich sie und wir aber dann".split()
)


class Style(Enum):
    BARE = auto()
    SHOUTED = auto()
    """Bare, and all in capitals."""
    WRITTEN = auto()
    UNPROVEN = auto()
    """It starts like written text, but no mark has come yet."""


def style_of(words: Sequence[str], finalised: int, *, on_probation: bool) -> Style:
    """Judge the recent `words`, of which the first are final.

    `on_probation` says that they are the talk's first.
    """
    text = "".join(words)
    has_upper, has_lower = any(map(str.isupper, text)), any(map(str.islower, text))
    marks = sum(
        written_mark(word) == Mark.COMMA
        or (written_mark(word).ends_sentence and (count == finalised or not following.islower()))
        for count, (word, following) in enumerate(pairwise([*words, ""]), 1)
    )
    is_caseless = sum(c.isalpha() and c.upper() == c.lower() for c in text) > len(words) / 2
    if marks * WORDS_PER_MARK >= len(words) > 0 and (is_caseless or (has_upper and has_lower)):
        return Style.WRITTEN
    if has_upper and not has_lower and not is_caseless and len(words) > 1:
        return Style.SHOUTED
    if on_probation and has_lower and len(words) < PROBATION_WORDS and core(words[0])[:1].isupper():
        return Style.UNPROVEN
    return Style.BARE


def ends_sentence(word: str, following: str, language: str) -> bool:
    """Whether written text breaks after `word`. `following` is empty if it is not known."""
    if is_ambiguous(word, language):
        opens = core(following)[:1].isupper() and bare(following).split("'")[0] in _OPENING_WORDS
        return opens and not is_title(word)
    return has_final_mark(word) and not (following.islower() or is_closing_quote(following))


def is_closing_quote(word: str) -> bool:
    """Whether the word is only that, as French writes it."""
    return word in ("»", "”", ")")


def is_ambiguous(word: str, language: str) -> bool:
    """Whether the word's full stop may belong to the word rather than the sentence."""
    is_ordinal = language in _ORDINALS_TAKE_A_STOP and _ORDINAL.fullmatch(word) is not None
    return is_ordinal or is_abbreviation(word)
