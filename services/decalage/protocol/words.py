"""What counts as a word: text between spaces, or one Han character."""

import re
from collections.abc import Iterator

_HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WIDE_OPENERS = "「『（《〈【"
_WIDE_TRAILERS = "。，、；：！？」』）》〉】"
_WORD = re.compile(
    rf"[{_WIDE_OPENERS}“‘]{{0,4}}"
    rf"(?:[{_HAN}][.,;:!?…”’)]*|[^\s{_HAN}{_WIDE_OPENERS}{_WIDE_TRAILERS}]+)"
    rf"(?:[{_WIDE_TRAILERS}][”’]*)*|\S"
)
_IS_HAN = re.compile(rf"[{_HAN}]")
_UNSPACED = re.compile(rf"[{_HAN}{_WIDE_OPENERS}{_WIDE_TRAILERS}\u3040-\u30ff]")


def split_words(text: str) -> list[str]:
    """Split `text` into words. Marks and quotes stay on the word that they touch."""
    return _WORD.findall(text)


def find_words(text: str) -> Iterator[tuple[str, bool]]:
    """The same words, each with whether it touches the one before."""
    end = -1
    for match in _WORD.finditer(text):
        yield match[0], match.start() == end
        end = match.end()


def spaced_words(text: str) -> list[str]:
    """The same words, each after its space if it has one, so that any run of them joins up."""
    return [word if attached else f" {word}" for word, attached in find_words(text)]


def has_han(word: str) -> bool:
    return _IS_HAN.search(word) is not None


def is_unspaced(word: str) -> bool:
    """Whether the word is in a script that puts no spaces between words."""
    return _UNSPACED.search(word) is not None
