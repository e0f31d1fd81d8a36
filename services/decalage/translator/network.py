"""The narrow interface between the decoding loops and whatever runs the model."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from decalage.models.runtime import Floats, Ints

Array = Any
"""Keys and values, in whatever form and place a network keeps them."""


class Surroundings(NamedTuple):
    """What the second pass sees of other sentences."""

    table: Array
    """The first pass of a whole passage, from `Network.join`."""
    start: int
    distances: Ints
    """Of each token that is seen, from `start` on."""


class Prompt(NamedTuple):
    """What the model is given for one sentence."""

    source: Sequence[int]
    extra: Sequence[int] = ()
    """Tokens that the encoder reads after the source, and the decoder does not attend to."""
    surroundings: Surroundings | None = None
    """Given, even if empty, for the second decoder."""


class Logits(Protocol):
    """One step's logits, left where they were made. All results are [rows, new, ...]."""

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        """The likeliest tokens, and how far each is ahead of the wanted one; -1 wants none."""

    def top(self, count: int) -> tuple[Ints, Floats]:
        """The likeliest tokens in any order, with their log-probabilities."""

    def log_probability(self, wanted: Ints) -> Floats: ...


class Batch(Protocol):
    """Sentences on their way through the decoder. It lasts until the next one begins."""

    def step(self, ids: Ints, lengths: Ints) -> Logits:
        """Feed `ids` [rows, new], padded with -1, after each row's first `lengths` tokens."""

    def keep(self, rows: Ints) -> None:
        """Go on with these rows, in this order."""

    def states(self, row: int, length: int) -> Array:
        """A copy of a row's keys and values, in the layers that the second pass reads."""


class Network(Protocol):
    batch_rows: int
    batch_tokens: int
    """A batch is full at that many rows, or when its padded sources hold this many tokens."""
    redrafted_rows: int
    """The most rows for which it pays to try a draft again after a disagreement."""

    def size(self, prompt: Prompt) -> int:
        """What it takes up in a batch, in source tokens."""

    def begin(self, prompts: Sequence[Prompt]) -> Batch:
        """Run the encoder."""

    def join(self, states: Sequence[Array]) -> Array:
        """Lay several sentences' `Batch.states` end to end."""


def pad(rows: Sequence[Sequence[int] | Ints], value: int = 0) -> Ints:
    padded = np.full((len(rows), max(1, *map(len, rows))), value, np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded


def batches(network: Network, sizes: Sequence[int], copies: int = 1) -> Iterator[list[int]]:
    """Group items of like size. Each takes `copies` rows."""
    batch: list[int] = []
    for item in sorted(range(len(sizes)), key=sizes.__getitem__):
        rows = (len(batch) + 1) * copies
        tokens = rows * sizes[item]
        if batch and (rows > network.batch_rows or tokens > network.batch_tokens):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def compacted(alive: Sequence[bool]) -> Ints:
    """The live rows, in the order that moves the fewest: the last ones fill the gaps."""
    order = np.flatnonzero(alive)
    kept = np.arange(len(order))
    kept[~np.asarray(alive[: len(order)], bool)] = order[order >= len(order)]
    return kept
