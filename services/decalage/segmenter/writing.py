"""Writes a sentence. Words come out as they went in, bar their case and their marks."""

import re
from collections.abc import Sequence

from decalage.protocol.words import is_unspaced
from decalage.segmenter.labels import Case, Mark, bare, core, written_mark
from decalage.segmenter.state import Word

_MARKS = ("", ",", ".", "?")
_CHINESE_MARKS = ("", "，", "。", "？")
WIDE_MARKS = {"zh": _CHINESE_MARKS, "yue": _CHINESE_MARKS, "ja": ("", "、", "。", "？")}
# Case can matter in an address, and a capital looks wrong in one.
_ADDRESS = re.compile(r"[@/\\]|\w\w\.\w\w")


def with_case(word: str, case: Case, spelling: str | None, language: str, *, opens: bool) -> str:
    """Give a word its case, unless it came with one."""
    if word != word.lower() or _ADDRESS.search(word):
        return word
    text = core(word)
    if language == "en" and bare(word).split("'")[0] == "i":
        case = Case.CAPITAL
    if spelling and spelling.lower() == text:
        cased = spelling
    elif case == Case.UPPER:
        stem, apostrophe, clitic = text.partition("'")
        cased = stem.upper() + apostrophe + clitic
    else:
        cased = text[:1].upper() + text[1:] if opens or case != Case.LOWER else text
    # A few letters, such as ß, change when raised.
    return word.replace(text, cased, 1) if cased.lower() == text else word


def with_mark(word: str, mark: Mark, language: str) -> str:
    """Add `mark`, unless the word carries one already."""
    if written_mark(word) or (mark == Mark.PERIOD and word.endswith(".")):
        return word
    return word + WIDE_MARKS.get(language, _MARKS)[mark]


def join(words: Sequence[Word], texts: Sequence[str]) -> str:
    """Join the words' `texts` with spaces, except within scripts that use none."""
    parts = [texts[0]]
    for before, word, text in zip(texts, words[1:], texts[1:], strict=False):
        # A full-width mark holds its own space.
        touches = is_unspaced(before[-1]) and (
            is_unspaced(core(text)[:1]) or not before[-1].isalnum()
        )
        parts += [text] if word.attached or touches else [" ", text]
    return "".join(parts)
