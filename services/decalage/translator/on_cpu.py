"""The converted model on ONNX Runtime, with its caches in NumPy."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from decalage.models.runtime import Floats, Graph, Ints
from decalage.translator.network import Logits, Step


class NumpyLogits:
    """Made only if they are asked for."""

    def __init__(self, states: Floats, output: Graph) -> None:
        self._states, self._output = states, output

    @cached_property
    def _logits(self) -> Floats:
        return self._output(self._states)[0]

    def _of(self, tokens: Ints) -> Floats:
        return np.take_along_axis(self._logits, tokens, -1)

    def _total(self) -> Floats:
        peak = self._logits.max(-1, keepdims=True)
        total: Floats = peak + np.log(np.exp(self._logits - peak).sum(-1, keepdims=True))
        return total

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        best = self._logits.argmax(-1)
        both = self._of(np.stack([best, wanted], -1))
        return best, both[..., 0] - both[..., 1]

    def top(self, count: int) -> tuple[Ints, Floats]:
        tokens = self._logits.argpartition(-count)[..., -count:]
        return tokens, self._of(tokens) - self._total()

    def log_probability(self, wanted: Ints) -> Floats:
        return (self._of(wanted[..., None]) - self._total())[..., 0]


class CpuNetwork:
    batch_rows = 48
    batch_tokens = 1024

    def __init__(self, folder: Path, threads: int) -> None:
        self._graphs = {path.stem: Graph(path, threads) for path in folder.glob("*.onnx")}

    def zeros(self, shape: Sequence[int]) -> Floats:
        return np.zeros(shape, np.float32)

    def place(self, numbers: Ints) -> Ints:
        return numbers

    def encode(self, ids: Ints, lengths: Ints) -> list[Floats]:
        return self._graphs["encoder"](ids, lengths)

    def decode(self, step: Step) -> tuple[Logits, Floats]:
        states, added = self._graphs["second" if step.context else "first"](*step.flat())
        return NumpyLogits(states, self._graphs["output"]), added
