"""Between sentences and tokens, so that what the vocabulary lacks still comes through."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from unicodedata import normalize

from tokenizers import Tokenizer

from decalage.translator.spec import Spec

# Longer sources make the model drop clauses, so they are translated in parts.
MAX_PART_TOKENS = 128

_WORD = re.compile(r"""(?<!\S)(["“„(]{0,2})(\S+?)(?=[.,;:!?"”)]{0,4}(?:\s|$))""")
# Given several sentences at once, the model may skip one. Abbreviations are short or capitalised.
_BETWEEN_SENTENCES = re.compile(r"(?:(?<=[a-z]{4}\.)|(?<=[?!]))\s+(?=[A-Z])")
_STAND_IN = re.compile(r"\bX\d+\b")


@dataclass(frozen=True)
class Source:
    parts: list[list[int]]
    stand_ins: dict[str, str]
    """Names that the model copies, each with the word that it could not have read."""


class Vocabulary:
    def __init__(self, path: Path, spec: Spec) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._spec = spec
        added = self._tokenizer.get_added_tokens_decoder()
        self._special = {number for number, token in added.items() if token.special}
        self._special_text = re.compile(
            "|".join(re.escape(added[n].content) for n in self._special)
        )
        self._pieces = lru_cache(maxsize=50_000)(self._encode)

    def _encode(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def _is_readable(self, word: str) -> bool:
        pieces = self._pieces(word)
        return self._special.isdisjoint(pieces) and len(pieces) <= MAX_PART_TOKENS // 4

    def read(self, text: str, source: str, target: str) -> Source:
        stand_ins: dict[str, str] = {}
        taken = set(_STAND_IN.findall(text))
        names = (name for n in count(1) if (name := f"X{n}") not in taken)

        def hide(match: re.Match[str]) -> str:
            if self._is_readable(match[2]):
                return match[0]
            name = next(names)
            stand_ins[name] = match[2]
            return match[1] + name

        prefix = self._pieces(self._spec.prefixes[source][target].strip())
        parts = [
            [
                *prefix,
                *(piece for word in part for piece in self._pieces(word)),
                self._spec.end_token,
            ]
            for sentence in _BETWEEN_SENTENCES.split(_WORD.sub(hide, normalize("NFC", text)))
            for part in self._split(sentence.split())
        ]
        return Source(parts, stand_ins)

    def _split(self, words: list[str]) -> list[list[str]]:
        """Halve until each part fits, at the strongest mark near the middle."""
        if len(words) == 1 or sum(len(self._pieces(word)) for word in words) <= MAX_PART_TOKENS:
            return [words]
        middle = range(max(1, len(words) // 4), len(words) - len(words) // 4)

        def strength(at: int) -> tuple[bool, bool, int]:
            last = words[at - 1][-1]
            return last in ".?!", last in ",;:", -abs(2 * at - len(words))

        cut = max(middle, key=strength)
        return self._split(words[:cut]) + self._split(words[cut:])

    def write(self, outputs: list[list[int]], source: Source, target: str) -> str:
        text = " ".join(self._tokenizer.decode(ids, skip_special_tokens=False) for ids in outputs)
        for pattern, letter in self._spec.repairs.get(target, ()):
            text = re.sub(pattern, letter, text)
        text = " ".join(self._special_text.sub("", text).split())
        copied = set(_STAND_IN.findall(text))
        text = _STAND_IN.sub(lambda name: source.stand_ins.get(name[0], name[0]), text)
        return " ".join([text, *(w for name, w in source.stand_ins.items() if name not in copied)])
