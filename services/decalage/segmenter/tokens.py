"""Turns bare words into the tagger's input, the same way in training and in serving."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from decalage.protocol.words import has_han

# A long address says no more about punctuation than its two ends do.
MAX_PIECES = 6


class WordTokenizer:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._start, self._end = self._tokenizer.encode("").ids
        # Someone who says "</s>" has said a word, not a control token.
        self._tokenizer.encode_special_tokens = True
        self.pieces = lru_cache(maxsize=50_000)(self._pieces)

    def _pieces(self, word: str) -> list[int]:
        # No space comes before a Han character, so it takes no word-start piece.
        if has_han(word) and (whole := self._tokenizer.token_to_id(word)) is not None:
            return [whole]
        ids: list[int] = self._tokenizer.encode(" " + word, add_special_tokens=False).ids
        half = MAX_PIECES // 2
        return ids if len(ids) <= MAX_PIECES else ids[:half] + ids[-half:]

    def encode(self, words: Sequence[str]) -> tuple[list[int], list[int]]:
        """Return the token ids and, for each word, the position of its last token."""
        ids = [self._start]
        last = []
        for word in words:
            ids += self.pieces(word)
            last.append(len(ids) - 1)
        return [*ids, self._end], last
