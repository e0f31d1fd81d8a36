"""A session's glossary: terms with a fixed spelling, and a fixed translation or none."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Annotated
from unicodedata import normalize

from pydantic import AfterValidator, Field

from decalage.protocol import limits
from decalage.protocol.languages import primary
from decalage.protocol.words import is_unspaced, split_words


def _checked(term: dict[str, str]) -> dict[str, str]:
    """The term with plain spacing, and with `de` for `de-AT`."""
    checked = {}
    for key, text in term.items():
        name = "source" if key.lower() == "source" else primary(key)
        if name is None:
            raise ValueError(f'{key[:40]!r} is neither "source" nor a language tag')
        if len(text) > limits.MAX_TERM_CHARACTERS:
            raise ValueError(f"a term holds at most {limits.MAX_TERM_CHARACTERS} characters")
        if text.strip():
            checked[name] = " ".join(normalize("NFC", text).split())
    if not any(map(str.isalnum, checked.get("source", ""))):
        raise ValueError('a term needs a word in "source"')
    return checked


Term = Annotated[
    dict[str, str],
    Field(
        max_length=limits.MAX_TARGETS + 1,
        description="`source`, and its translation by language; with none, it is left as it is",
    ),
    AfterValidator(_checked),
]
Glossary = Annotated[list[Term], Field(max_length=limits.MAX_GLOSSARY_TERMS)]


def translations_of(terms: Sequence[Mapping[str, str]], target: str) -> dict[str, str]:
    """What must stand for each term. One that has only other languages' translations is free."""
    return {
        term["source"]: term.get(target, term["source"])
        for term in terms
        if target in term or len(term) == 1
    }


def pattern_of(term: str) -> str:
    """Matches `term` in any case and with either apostrophe, but not within a longer word."""
    body = re.sub("['’]", "['’]", re.escape(term))
    return f"(?i:{body})" if is_unspaced(term) else rf"(?<![^\W_])(?i:{body})(?![^\W_])"


def _keys(text: str) -> list[str]:
    return [key for word in split_words(text.casefold()) for key in re.findall(r"[^\W_]+", word)]


class Finder:
    """Finds a glossary's terms in a text, in a time that does not grow with the glossary."""

    def __init__(self, glossary: Sequence[dict[str, str]]) -> None:
        self._by_first_word = defaultdict[str, list[dict[str, str]]](list)
        self._joints: set[tuple[str, str]] = set()
        # Of two entries for one term, the later holds.
        for term in {term["source"].casefold(): term for term in glossary}.values():
            keys = _keys(term["source"])
            self._by_first_word[keys[0]].append(term)
            self._joints.update(pairwise(keys))

    def find(self, text: str) -> list[dict[str, str]]:
        """Longest first."""
        if not self._by_first_word:
            return []
        near = (t for key in dict.fromkeys(_keys(text)) for t in self._by_first_word.get(key, ()))
        found = [term for term in near if re.search(pattern_of(term["source"]), text)]
        return sorted(found, key=lambda term: -len(term["source"]))

    def joins(self, word: str, following: str) -> bool:
        """Whether the two stand side by side in some term."""
        return bool(self._joints) and (*_keys(word)[-1:], *_keys(following)[:1]) in self._joints

    def respelt(self, text: str) -> str:
        """`text` with its terms written as in the glossary. Its first capital stays."""
        for term in reversed(self.find(text)):
            spelling = term["source"]
            opening = spelling[0].upper() + spelling[1:] if spelling.islower() else spelling
            pieces = re.split(pattern_of(spelling), text)
            first = spelling if pieces[0] or text[0].islower() else opening
            text = pieces[0] + first + spelling.join(pieces[1:])
        return text


@lru_cache(maxsize=256)
def finder_for(stored: str) -> Finder:
    """For a glossary in JSON, which a session's state holds so that it is not parsed each turn."""
    return Finder(json.loads(stored))
