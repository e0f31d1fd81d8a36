"""The converted model on ONNX Runtime, with its caches in NumPy."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from decalage.models.runtime import Floats, Graph, Ints
from decalage.translator.network import Logits, Step

CHUNK = 48


class NumpyLogits:
    """Made only if they are asked for."""

    def __init__(self, states: Floats, output: Graph) -> None:
        self._states, self._output = states, output

    def _each(
        self, work: Callable[[Floats, Ints], tuple[Any, ...]], wanted: Ints | None = None
    ) -> list[Any]:
        """`work` on a few positions' logits at a time, so that they stay in the CPU's cache."""
        states = self._states.reshape(1, -1, self._states.shape[2])
        tokens = np.zeros(states.shape[1], np.int64) if wanted is None else wanted.ravel()
        asked = np.flatnonzero(tokens >= 0)
        chunks = (asked[at : at + CHUNK] for at in range(0, len(asked), CHUNK))
        results = [work(self._output(states[:, at])[0][0], tokens[at]) for at in chunks]
        # A position that was not asked for gets the result of the one before.
        places = ((tokens >= 0).cumsum() - 1).reshape(self._states.shape[:2])
        return [np.concatenate(each)[places] for each in zip(*results, strict=True)]

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        def work(logits: Floats, tokens: Ints) -> tuple[Ints, Floats]:
            rows, best = np.arange(len(logits)), logits.argmax(-1)
            return best, logits[rows, best] - logits[rows, tokens]

        best, leads = self._each(work, wanted)
        return best, leads

    def top(self, count: int) -> tuple[Ints, Floats]:
        def work(logits: Floats, _: Ints) -> tuple[Ints, Floats]:
            tokens = logits.argpartition(-count)[:, -count:]
            return tokens, _log_probabilities(logits, tokens)

        tokens, logs = self._each(work)
        return tokens, logs

    def log_probability(self, wanted: Ints) -> Floats:
        logs: Floats = self._each(lambda x, at: (_log_probabilities(x, at[:, None]),), wanted)[0]
        return logs[..., 0]


def _log_probabilities(logits: Floats, tokens: Ints) -> Floats:
    logits -= logits.max(-1, keepdims=True)
    chosen = np.take_along_axis(logits, tokens, -1)
    logs: Floats = chosen - np.log(np.exp(logits, out=logits).sum(-1, keepdims=True))
    return logs


class CpuNetwork:
    batch_rows = 96
    batch_tokens = 3072
    padding_tokens = 64
    redrafted_rows = 4

    def __init__(self, folder: Path, threads: int) -> None:
        self._graphs = {path.stem: Graph(path, threads) for path in folder.glob("*.onnx")}
        self._scratch: dict[str, Floats] = {}

    def zeros(self, shape: Sequence[int]) -> Floats:
        return np.zeros(shape, np.float32)

    def scratch(self, name: str, shape: Sequence[int]) -> Floats:
        """Memory that has been used before, because fresh pages cost a tenth of the time."""
        size = math.prod(shape)
        if len(self._scratch.get(name, ())) <= size:
            self._scratch[name] = self.zeros([2 * size + 1])
        return self._scratch[name][:size].reshape(shape)

    def place(self, numbers: Ints) -> Ints:
        return numbers

    def encode(self, ids: Ints, lengths: Ints) -> list[Floats]:
        return self._graphs["encoder"](ids, lengths)

    def decode(self, step: Step) -> tuple[Logits, Floats]:
        states, added = self._graphs["second" if step.context else "first"](*step.flat())
        return NumpyLogits(states, self._graphs["output"]), added
