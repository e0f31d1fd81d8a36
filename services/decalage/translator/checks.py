"""Whether a translation can be trusted."""

import re
from collections.abc import Sequence

from decalage.protocol.words import split_words

# Characters for what English says in one. A language that is not here counts as English.
_DENSITY = {"de": 1.15, "fr": 1.15, "es": 1.1, "ro": 1.1, "zh": 0.32, "ja": 0.45, "ko": 0.5}
NUMBER = re.compile(r"\d+(?:[.,:]\d+)*")
_WITHIN_NUMBER = re.compile(r"(?<=\d)(?:[.,:'’h]|\s?h\s|\s(?=\d{3}(?!\d)))(?=\d)")


def _size(text: str, language: str) -> float:
    return len(text) / _DENSITY.get(language, 1.0)


def _repeats(text: str) -> int:
    """The most times that one word or short phrase stands in a row."""
    words = [word.strip(".,;:!?").lower() for word in split_words(text)]
    most = 1
    for size in range(1, 5):
        run = 0
        for word, earlier in zip(words[size:], words, strict=False):
            run = run + 1 if word == earlier else 0
            most = max(most, run // size + 1)
    return most


def is_invented(source: str, text: str, languages: Sequence[str]) -> bool:
    """Whether `text` loops, or says far more than its source."""
    if _size(text, languages[1]) > 1.8 * _size(source, languages[0]) + 14:
        return True
    return (repeats := _repeats(text)) > 2 and repeats > _repeats(source) + 1


def is_cut_short(source: str, text: str, languages: Sequence[str]) -> bool:
    """Whether `text` is empty, or so short that a clause must be missing."""
    is_empty = not any(map(str.isalnum, text))
    return is_empty or _size(text, languages[1]) < 0.75 * _size(source, languages[0]) - 14


def lost_numbers(numbers: Sequence[str], text: str) -> list[str]:
    """Those that `text` lacks, however it groups their digits."""
    found = re.findall(r"\d+", f"{text} {_WITHIN_NUMBER.sub('', text)}") if numbers else []
    return [number for number in numbers if re.sub(r"\D", "", number) not in found]
