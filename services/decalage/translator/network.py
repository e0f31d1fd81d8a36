"""The narrow interface between the decoding loop and whatever runs the model."""

from pathlib import Path
from typing import Protocol

from decalage.models.runtime import Floats, Graph, Ints


class Network(Protocol):
    """An encoder and a decoder. A cache is keys and values for each layer in turn, each of
    shape [rows, heads, tokens, head width]."""

    def encode(self, ids: Ints, lengths: Ints) -> list[Floats]:
        """Return the cache that the decoder attends to, for padded `ids` [rows, tokens]."""

    def step(
        self,
        ids: Ints,
        past_lengths: Ints,
        source_lengths: Ints,
        past: list[Floats],
        memory: list[Floats],
    ) -> tuple[Floats, list[Floats]]:
        """Feed `ids` [rows, new] after the first `past_lengths` tokens of each row of `past`.

        Return the logits [rows, new, vocabulary] and the cache of the new tokens alone.
        """


class OnnxNetwork:
    def __init__(self, folder: Path, threads: int) -> None:
        self._encoder = Graph(folder / "encoder.onnx", threads)
        self._decoder = Graph(folder / "decoder.onnx", threads)

    def encode(self, ids: Ints, lengths: Ints) -> list[Floats]:
        return self._encoder(ids, lengths)

    def step(
        self,
        ids: Ints,
        past_lengths: Ints,
        source_lengths: Ints,
        past: list[Floats],
        memory: list[Floats],
    ) -> tuple[Floats, list[Floats]]:
        logits, *added = self._decoder(ids, past_lengths, source_lengths, *past, *memory)
        return logits, added
