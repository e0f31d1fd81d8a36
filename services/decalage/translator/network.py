"""The narrow interface between the decoding loops and whatever runs the model."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple, Protocol

import numpy as np

from decalage.models.runtime import Floats, Ints
from decalage.translator.context import UNSEEN

Array = Any
"""NumPy's or torch's, wherever the network keeps its caches. Both are indexed alike."""

CACHE_GROWTH_TOKENS = 16


class Surroundings(NamedTuple):
    """What the second pass sees of other sentences."""

    states: Array
    """Keys and values of the first pass: [parts, heads, tokens, head width]."""
    distances: Ints


class Prompt(NamedTuple):
    """What the model is given for one sentence."""

    source: Sequence[int]
    extra: Sequence[int] = ()
    """Tokens that the encoder reads after the source, and the decoder does not attend to."""
    surroundings: Surroundings | None = None
    """Given, even if empty, for the second decoder."""

    @property
    def size(self) -> int:
        """What it takes up in a batch, in source tokens."""
        return len(self.source) + (
            len(self.surroundings.distances) // 4 if self.surroundings else 0
        )


class Step(NamedTuple):
    """The arguments of `model.layers.Decoder`. With a context, the second decoder runs."""

    ids: Array
    past_lengths: Array
    source_lengths: Array
    past: list[Array]
    memory: list[Array]
    context: list[Array]
    distances: Array | None

    def flat(self) -> list[Array]:
        """As an exported graph takes them."""
        seen = [*self.context, self.distances] if self.context else []
        return [*self[:3], *self.past, *self.memory, *seen]


class Logits(Protocol):
    """One step's logits, left where they were made. All results are [rows, new, ...]."""

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        """The likeliest tokens, and how far each is ahead of the wanted one; -1 wants none."""

    def top(self, count: int) -> tuple[Ints, Floats]:
        """The likeliest tokens in any order, with their log-probabilities."""

    def log_probability(self, wanted: Ints) -> Floats: ...


class Network(Protocol):
    batch_rows: int
    batch_tokens: int
    """A batch is full at that many rows, or when its padded sources hold this many tokens."""
    padding_tokens: int
    """Or rather than hold more padding than this, beyond a fifth of its tokens."""
    redrafted_rows: int
    """The most rows for which it pays to try a draft again after a disagreement."""

    def zeros(self, shape: Sequence[int]) -> Array: ...

    def scratch(self, name: str, shape: Sequence[int]) -> Array:
        """An array of any finite values, which lasts until `name` is asked for again."""

    def place(self, numbers: Ints) -> Array: ...

    def encode(self, ids: Ints, lengths: Ints) -> list[Array]:
        """See `model.layers.Encoder`."""

    def decode(self, step: Step) -> tuple[Logits, Array]:
        """Also returns the new tokens' keys and values."""


def pad(rows: Sequence[Sequence[int] | Ints], value: int = 0) -> Ints:
    padded = np.full((len(rows), max(1, *map(len, rows))), value, np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded


def batches(network: Network, sizes: Sequence[int], copies: int = 1) -> Iterator[list[int]]:
    """Group items of like size. Each takes `copies` rows."""
    batch: list[int] = []
    filled = 0
    for item in sorted(range(len(sizes)), key=sizes.__getitem__):
        rows = (len(batch) + 1) * copies
        tokens = rows * sizes[item]
        is_loose = len(batch) * sizes[item] > 1.25 * filled + network.padding_tokens
        if batch and (rows > network.batch_rows or tokens > network.batch_tokens or is_loose):
            yield batch
            batch, filled = [], 0
        batch.append(item)
        filled += sizes[item]
    if batch:
        yield batch


class Batch:
    """Sentences on their way through the decoder. Their caches stay with the network."""

    def __init__(self, network: Network, prompts: Sequence[Prompt]) -> None:
        self._network = network
        read = [[*prompt.source, *prompt.extra] for prompt in prompts]
        self._memory = network.encode(pad(read), np.array([len(row) for row in read]))
        self._source_lengths = network.place(np.array([len(prompt.source) for prompt in prompts]))
        self._owners = np.arange(len(prompts))
        rows, heads, _, width = self._memory[0].shape
        self._past = network.zeros((len(self._memory), rows, heads, 0, width))
        self._spares = cycle(["past", "other past"])
        self._context: list[Array] = []
        if around := [prompt.surroundings for prompt in prompts if prompt.surroundings]:
            distances = pad([each.distances for each in around], UNSEEN)
            shape = len(around[0].states), rows, heads, distances.shape[1], width
            context = network.scratch("context", shape)
            for row, each in enumerate(around):
                context[:, row, :, : len(each.distances)] = each.states
            self._context = [*context, network.place(distances)]

    def step(self, ids: Ints, lengths: Ints) -> Logits:
        """Feed `ids` [rows, new] after each row's first `lengths` tokens, in place of the rest."""
        place, (rows, new) = self._network.place, ids.shape
        self._make_room(max(1, lengths.max()), rows)
        context = [part[:rows] for part in self._context]
        step = Step(
            place(ids),
            place(lengths),
            self._source_lengths[:rows],
            list(self._past[:, :rows]),
            [part[:rows] for part in self._memory],
            context[:-1],
            context[-1] if context else None,
        )
        logits, added = self._network.decode(step)
        self._make_room(lengths.max() + new, rows)
        slots = place(lengths[:, None] + np.arange(new))
        self._past[:, place(np.arange(rows)[:, None]), :, slots] = added
        return logits

    def _make_room(self, tokens: int, rows: int) -> None:
        parts, _, heads, capacity, width = self._past.shape
        if tokens > capacity:
            larger = -(-tokens // CACHE_GROWTH_TOKENS) * CACHE_GROWTH_TOKENS
            past = self._network.scratch(next(self._spares), (parts, rows, heads, larger, width))
            past[:, :, :, :capacity] = self._past[:, :rows]
            self._past = past

    def keep(self, rows: Ints) -> None:
        """Go on with these rows, in this order. Only those that move are copied."""
        place, owners = self._network.place, self._owners[rows]
        if len(rows) > len(self._owners):
            self._past = self._past[:, place(rows)]
            self._source_lengths = self._source_lengths[place(rows)]
            self._memory = [part[place(rows)] for part in self._memory]
            self._context = [part[place(rows)] for part in self._context]
        elif len(moved := np.flatnonzero(rows != np.arange(len(rows)))):
            self._past[:, place(moved)] = self._past[:, place(rows[moved])]
            if len(moved := np.flatnonzero(owners != self._owners[: len(rows)])):
                to, origin = place(moved), place(rows[moved])
                for part in (self._source_lengths, *self._memory, *self._context):
                    part[to] = part[origin]
        self._owners = owners

    def states(self, row: int, length: int, layers: Sequence[int]) -> Array:
        """A copy of a row's keys and values in those layers: [parts, heads, tokens, head width]."""
        parts = [2 * layer + side for layer in layers for side in (0, 1)]
        return self._past[:, row, :, :length][parts]


def compacted(alive: Sequence[bool]) -> Ints:
    """The live rows, in the order that moves the fewest: the last ones fill the gaps."""
    order = np.flatnonzero(alive)
    kept = np.arange(len(order))
    kept[~np.asarray(alive[: len(order)], bool)] = order[order >= len(order)]
    return kept
