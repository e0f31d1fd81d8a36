"""Between sentences and tokens, so that what the model would lose still comes through."""

import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import count
from unicodedata import normalize

from pydantic import BaseModel

from decalage.protocol.glossary import pattern_of
from decalage.protocol.words import is_unspaced, spaced_words, split_words
from decalage.translator import checks
from decalage.translator.pieces import UNKNOWN_PIECE, Pieces
from decalage.translator.spec import Spec

# Longer sources make the model drop clauses, so they are translated in parts.
MAX_PART_TOKENS = 128
CLAUSE_TOKENS = 16
MAX_WORD_TOKENS = 32

_UNSPACED_LANGUAGES = ("zh", "ja")
_MARKED = re.compile(r"""(["“„(「]{0,2})(.+?)([.,;:!?"”)。，、！？」]{0,4})""", re.DOTALL)
# Given several sentences at once, the model may skip one. Abbreviations are short or capitalised.
_BETWEEN_SENTENCES = re.compile(
    r"(?:(?<=[a-z]{4}\.)|(?<=[?!]))\s+(?=[A-Z])|(?<=[。！？])(?=\w)|\n "
)
_STAND_IN = re.compile(r"X\d+")


class Care(IntEnum):
    """What is done to a source after a translation of it has failed its checks."""

    PLAIN = 0
    STAND_INS = 1
    """Terms and numbers are replaced by names that the model copies."""
    CLAUSES = 2
    """And each clause is translated by itself."""


class Source(BaseModel):
    text: str
    languages: tuple[str, str]
    is_open: bool
    terms: list[str]
    numbers: list[str]
    """What the translation must hold."""
    parts: list[list[int]]
    stand_ins: dict[str, str]
    """Names that the model copies, each with the text that takes its place afterwards."""

    def restored(self, text: str) -> str:
        def original(name: re.Match[str]) -> str:
            # A hidden word may hold a hidden number.
            return self.restored(self.stand_ins[name[0]]) if name[0] in self.stand_ins else name[0]

        return _STAND_IN.sub(original, text)


class Vocabulary:
    def __init__(self, pieces: Pieces, spec: Spec) -> None:
        self.pieces = pieces
        self._spec = spec
        self.prefixes = {
            (source, target): pieces.prefix(prefix)
            for source, targets in spec.prefixes.items()
            for target, prefix in targets.items()
        }
        self._encode = lru_cache(maxsize=50_000)(lambda word: pieces.encode([word])[0])

    def can_write(self, token: int) -> bool:
        """Not if it is a control token, or was stored by a model with a larger vocabulary."""
        pieces = self.pieces
        return token == pieces.unknown or (token < pieces.size and token not in pieces.special)

    def _is_readable(self, text: str) -> bool:
        ids = self._encode(text)
        limit = MAX_PART_TOKENS if is_unspaced(text) or text.isalpha() else MAX_WORD_TOKENS
        return self.pieces.special.isdisjoint(ids) and len(ids) <= limit

    def _legible(self, run: str, language: str, hide: Callable[[str], str]) -> str:
        """Text between two spaces, with what the model cannot read hidden."""
        if self._is_readable(run):
            return run
        if language in _UNSPACED_LANGUAGES and len(words := split_words(run)) > 1:
            return "".join(self._legible(word, language, hide) for word in words)
        match = _MARKED.fullmatch(run)
        if match and self._is_readable(f"{match[1]}X{match[3]}"):
            return match[1] + hide(match[2]) + match[3]
        return hide(run)

    def read(
        self,
        text: str,
        languages: tuple[str, str],
        terms: Mapping[str, str],
        care: Care = Care.PLAIN,
        is_open: bool = False,
    ) -> Source:
        """`terms` maps terms in `text` to what must stand for them in the translation."""
        text = normalize("NFC", text)
        stand_ins: dict[str, str] = {}
        taken = set(_STAND_IN.findall(" ".join([text, *terms.values()])))
        names = (name for n in count(1) if (name := f"X{n}") not in taken)

        def hide(replacement: str) -> str:
            stand_ins[name := next(names)] = replacement
            return name

        used = []

        def replace(match: re.Match[str]) -> str:
            if not match.lastindex:  # a number
                return hide(match[0])
            used.append(term := terms[longest_first[match.lastindex - 1]])
            # Given the translated term itself, the model copies it and gets its gender right.
            return term if not care and all(map(self._is_readable, term.split())) else hide(term)

        longest_first = sorted(terms, key=len, reverse=True)
        patterns = [f"({pattern_of(term)})" for term in longest_first]
        patterns += [rf"(?<![A-Za-z\d]){checks.NUMBER.pattern}"] if care else []
        shown = re.sub("|".join(patterns), replace, text) if patterns else text
        shown = shown.replace("’", "'")
        shown = " ".join(self._legible(run, languages[0], hide) for run in shown.split())
        for pattern, harmless in self._spec.rewrites:
            shown = re.sub(pattern, harmless, shown)

        size = MAX_PART_TOKENS
        if care == Care.CLAUSES:
            size = min(CLAUSE_TOKENS, max(CLAUSE_TOKENS // 2, len(self._encode(shown)) - 1))
        parts = [
            [*self.prefixes[languages], *part, self._spec.end_token]
            for sentence in _BETWEEN_SENTENCES.split(shown)
            for part in self._split(sentence, size)
        ]
        if is_open and self._spec.reads_open_sentences:
            parts[-1].pop()
        return Source(
            text=text,
            languages=languages,
            is_open=is_open,
            terms=used,
            numbers=checks.NUMBER.findall(_STAND_IN.sub(" ", shown)),
            parts=parts,
            stand_ins=stand_ins,
        )

    def _split(self, text: str, size: int) -> list[list[int]]:
        """Halve until each part fits, at the strongest mark near the middle."""
        ids = [number for word in text.split() for number in self._encode(word)]
        if len(ids) <= size:
            return [ids]
        words = spaced_words(text)
        if len(words) == 1:
            return [ids]

        def strength(at: int) -> tuple[bool, bool, int]:
            last = words[at - 1][-1]
            return last in ".?!。？！", last in ",;:，；：", -abs(2 * at - len(words))

        cut = max(range(max(1, len(words) // 4), len(words) - len(words) // 4), key=strength)
        halves = "".join(words[:cut]), "".join(words[cut:])
        return [part for half in halves for part in self._split(half, size)]

    def write(self, outputs: Sequence[Sequence[int]], source: Source) -> tuple[str, list[str]]:
        """The translation, and the terms, numbers and hidden words that it has lost."""
        text = " ".join(map(self.pieces.decode, outputs))
        if UNKNOWN_PIECE in text:
            for pattern, letter in self._spec.repairs.get(source.languages[1], ()):
                text = re.sub(pattern, letter, text)
        text = " ".join(text.replace(UNKNOWN_PIECE, "").split())
        copied = set(_STAND_IN.findall(text))
        lost = [word for name, word in source.stand_ins.items() if name not in copied]
        text = source.restored(text)
        lost = [source.restored(word) for word in lost]
        lost += [term for term in source.terms if not _holds(text, term)]
        lost += checks.lost_numbers(source.numbers, text)
        return text, list(dict.fromkeys(lost))


def _holds(text: str, term: str) -> bool:
    """Whether `text` has `term` as a whole word, spelt as it is."""
    return any(match[0] == term for match in re.finditer(pattern_of(term), text))
