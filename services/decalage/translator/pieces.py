"""Each family's tokenizer, behind one interface."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer

from decalage.models.hub import fetch

UNKNOWN_PIECE = "<unk>"


class Pieces(Protocol):
    size: int
    unknown: int
    special: set[int]
    """The unknown token and the control tokens."""

    def encode(self, texts: Sequence[str], *, is_target: bool = False) -> list[list[int]]: ...

    def prefix(self, text: str) -> list[int]: ...

    def decode(self, ids: Sequence[int]) -> str:
        """Leaves out control tokens, and writes the unknown one as `UNKNOWN_PIECE`."""


class T5Pieces:
    FILES = ("tokenizer.json",)

    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self.size: int = self._tokenizer.get_vocab_size()
        added = self._tokenizer.get_added_tokens_decoder()
        self.special = {number for number, token in added.items() if token.special}
        self.unknown = next(n for n, token in added.items() if token.content == UNKNOWN_PIECE)
        self._silent = self.special - {self.unknown}

    def encode(self, texts: Sequence[str], *, is_target: bool = False) -> list[list[int]]:
        return [e.ids for e in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)]

    def prefix(self, text: str) -> list[int]:
        return self.encode([text.strip()])[0]

    def decode(self, ids: Sequence[int]) -> str:
        spoken = [number for number in ids if number not in self._silent]
        text: str = self._tokenizer.decode(spoken, skip_special_tokens=False)
        return text


class MarianPieces:
    FILES = ("vocab.json", "source.spm", "target.spm")

    def __init__(self, vocabulary: Path, *sides: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._ids: dict[str, int] = json.loads(vocabulary.read_bytes())
        self.size = max(self._ids.values()) + 1
        self._sides = [SentencePieceProcessor(str(path)) for path in sides]
        self.unknown = self._ids[UNKNOWN_PIECE]
        control = re.compile(r"</?s>|<pad>|>>\w+<<")
        self._texts = {n: piece for piece, n in self._ids.items() if not control.fullmatch(piece)}
        self.special = {self.unknown, *set(self._ids.values()).difference(self._texts)}

    def encode(self, texts: Sequence[str], *, is_target: bool = False) -> list[list[int]]:
        rows = (self._sides[is_target].encode(text, out_type=str) for text in texts)
        return [[self._ids.get(piece, self.unknown) for piece in row] for row in rows]

    def prefix(self, text: str) -> list[int]:
        return [self._ids[text]] if text else []

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(self._texts.get(number, "") for number in ids).replace("▁", " ").strip()


def _family(model: str) -> type[T5Pieces] | type[MarianPieces]:
    config = json.loads(fetch(model, "config.json").read_bytes())
    return MarianPieces if config["model_type"] == "marian" else T5Pieces


def files_of(model: str) -> list[Path]:
    """What `open_pieces` reads."""
    return [fetch(model, name) for name in ("config.json", *_family(model).FILES)]


def open_pieces(model: str) -> Pieces:
    return _family(model)(*files_of(model)[1:])
