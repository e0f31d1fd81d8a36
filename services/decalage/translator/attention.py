"""Attention on the CPU, compiled by Numba.

A step is bound by how fast its keys and values can be read. So they are kept in 8 bits, in a pool
where each token has a slot, and a sentence is a list of slots: nothing is padded or moved.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from decalage.models.kernels import kernel
from decalage.models.runtime import Floats, Ints

Pool = NDArray[np.void]


@cache
def slot_type(heads: int, width: int) -> np.dtype[np.void]:
    """A token's keys and values in one layer. Each head's vector has its own scale."""
    return np.dtype([("levels", np.int8, (2, heads, width)), ("scales", np.float32, (2, heads))])


class Sight(NamedTuple):
    """What each query attends to. The kernels trust that its slots are in the pool."""

    rows: Ints
    counts: Ints
    """For each query: its row of the two tables, and how much of that row it sees."""
    slots: Ints
    places: Ints
    origins: Ints
    biases: Floats
    """[places, heads], to add to a score: by the key's place, less the query's origin."""


@kernel
def store(projected: Floats, pool: Any, slots: Ints) -> None:
    """Put the keys and values that end each line of `projected` into its slot."""
    for token in range(len(projected)):
        slot = pool[slots[token]]
        sides, heads, width = slot.levels.shape
        line = projected[token, projected.shape[1] - sides * heads * width :]
        vectors = line.reshape(sides, heads, width)
        for side in range(sides):
            for head in range(heads):
                peak = np.float32(1e-12)
                for i in range(width):
                    peak = max(peak, abs(vectors[side, head, i]))
                slot.scales[side, head] = peak / np.float32(127)
                grow = np.float32(127) / peak
                for i in range(width):
                    slot.levels[side, head, i] = np.int32(np.rint(vectors[side, head, i] * grow))


@kernel
def _scores(projected: Floats, pool: Any, sight: Sight) -> tuple[Floats, Floats]:
    """Every query's scores, end to end and less their peak, and the peaks."""
    _, heads, width = pool[0].levels.shape
    scores = np.empty((sight.counts.sum(), heads), np.float32)
    peaks = np.full((len(projected), heads), -1e30, np.float32)
    stop = 0
    for query, row in enumerate(sight.rows):
        own, peak = scores[stop : stop + sight.counts[query]], peaks[query]
        stop += len(own)
        for key in range(len(own)):
            slot = pool[sight.slots[row, key]]
            place = max(
                0, min(sight.places[row, key] - sight.origins[query], len(sight.biases) - 1)
            )
            for head in range(heads):
                dot = np.float32(0)
                for i in range(width):
                    dot += projected[query, head * width + i] * np.float32(slot.levels[0, head, i])
                own[key, head] = dot * slot.scales[0, head] + sight.biases[place, head]
                peak[head] = max(peak[head], own[key, head])
        for key in range(len(own)):
            for head in range(heads):
                # Weights near the smallest float would make all that follows slow.
                own[key, head] = max(own[key, head] - peak[head], np.float32(-30))
    return scores, peaks


@kernel
def _mixed(weights: Floats, pool: Any, sight: Sight, peaks: Floats) -> Floats:
    """The weighted means of the values. Adds the log of each sum of weights to its peak."""
    _, heads, width = pool[0].levels.shape
    means = np.zeros((len(sight.rows), heads, width), np.float32)
    stop = 0
    for query, row in enumerate(sight.rows):
        own, mean = weights[stop : stop + sight.counts[query]], means[query]
        stop += len(own)
        for key in range(len(own)):
            slot = pool[sight.slots[row, key]]
            for head in range(heads):
                weight = own[key, head] * slot.scales[1, head]
                for i in range(width):
                    mean[head, i] += weight * np.float32(slot.levels[1, head, i])
        for head in range(heads):
            total = np.float32(1e-30)
            for key in range(len(own)):
                total += own[key, head]
            peaks[query, head] += np.log(total)
            for i in range(width):
                mean[head, i] /= total
    return means


def attend(projected: Floats, pool: Pool, sight: Sight) -> tuple[Floats, Floats]:
    """For the query that begins each line: its result, and the logsumexp of its scores."""
    scores, logs = _scores(projected, pool, sight)
    return _mixed(np.exp(scores, out=scores), pool, sight, logs), logs
