"""The output layer on the CPU, and what the decoding loops ask of it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decalage.models.kernels import kernel
from decalage.models.runtime import Floats, Graph, Ints

# More tokens' logits than this would not stay in the CPU's cache.
CHUNK_TOKENS = 128


class PackedLogits:
    """Made only if they are asked for."""

    def __init__(self, states: Floats, is_fed: NDArray[np.bool], output: Graph) -> None:
        self._states, self._is_fed, self._output = states, is_fed, output

    def _each(
        self, work: Callable[[Floats, Ints], tuple[Any, ...]], wanted: Ints | None = None
    ) -> list[Any]:
        count = len(self._states)
        tokens = np.zeros(count, np.int64) if wanted is None else wanted[self._is_fed]
        chunks = (slice(at, at + CHUNK_TOKENS) for at in range(0, count, CHUNK_TOKENS))
        results = [work(self._output(self._states[at])[0], tokens[at]) for at in chunks]
        # Padding gets the result of the token before it.
        places = (self._is_fed.cumsum() - 1).reshape(self._is_fed.shape)
        return [np.concatenate(each)[places] for each in zip(*results, strict=True)]

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        def work(logits: Floats, tokens: Ints) -> tuple[Ints, Floats]:
            rows, best = np.arange(len(logits)), logits.argmax(-1)
            return best, logits[rows, best] - logits[rows, tokens]

        best, leads = self._each(work, wanted)
        return best, leads

    def top(self, count: int) -> tuple[Ints, Floats]:
        def work(logits: Floats, _: Ints) -> tuple[Ints, Floats]:
            tokens = _largest(logits, count)
            return tokens, _log_probabilities(logits, tokens)

        tokens, logs = self._each(work)
        return tokens, logs

    def log_probability(self, wanted: Ints) -> Floats:
        logs: Floats = self._each(lambda x, at: (_log_probabilities(x, at[:, None]),), wanted)[0]
        return logs[..., 0]


@kernel
def _largest(logits: Floats, count: int) -> Ints:
    """Each row's `count` best tokens. NumPy's argpartition takes longer than the output layer."""
    tokens = np.zeros((len(logits), count), np.int64)
    for row in range(len(logits)):
        kept = np.full(count, -1e30, np.float32)
        least = kept[0]
        for token, logit in enumerate(logits[row]):
            if logit > least:
                at = kept.argmin()
                kept[at], tokens[row, at] = logit, token
                least = kept.min()
    return tokens


def _log_probabilities(logits: Floats, tokens: Ints) -> Floats:
    logits -= logits.max(-1, keepdims=True)
    chosen = np.take_along_axis(logits, tokens, -1)
    logs: Floats = chosen - np.log(np.exp(logits, out=logits).sum(-1, keepdims=True))
    return logs
