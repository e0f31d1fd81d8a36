"""Batches as rectangular tensors, which is what a GPU runs best."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from decalage.models.runtime import Ints
from decalage.translator.context import UNSEEN
from decalage.translator.network import Logits, Prompt, pad
from decalage.translator.spec import Spec

CACHE_GROWTH_TOKENS = 16


class Step(NamedTuple):
    """The arguments of `model.layers.Decoder`. With a context, the second decoder runs."""

    ids: Tensor
    past_lengths: Tensor
    source_lengths: Tensor
    past: list[Tensor]
    memory: list[Tensor]
    context: list[Tensor]
    distances: Tensor | None

    def flat(self) -> list[Tensor]:
        """As an exported graph takes them."""
        seen = [*self.context, self.distances] if self.distances is not None else []
        return [*self[:3], *self.past, *self.memory, *seen]


class PaddedNetwork(ABC):
    def __init__(self, spec: Spec, like: Tensor, batch_tokens: int) -> None:
        self.spec, self.batch_tokens = spec, batch_tokens
        self.batch_rows = self.redrafted_rows = batch_tokens // 16
        self._like = like

    @abstractmethod
    def encode(self, ids: Ints, lengths: Ints, *, is_second: bool) -> list[Tensor]:
        """See `model.layers.Encoder`."""

    @abstractmethod
    def decode(self, step: Step) -> tuple[Logits, Tensor]:
        """Also returns the new tokens' keys and values."""

    def size(self, prompt: Prompt) -> int:
        around = prompt.surroundings
        return len(prompt.source) + (len(around.distances) // 4 if around else 0)

    def begin(self, prompts: Sequence[Prompt]) -> "PaddedBatch":
        return PaddedBatch(self, prompts)

    def join(self, states: Sequence[Tensor]) -> Tensor:
        """[parts, heads, tokens, head width]."""
        spec = self.spec
        empty = self.zeros((2 * len(spec.context_layers), spec.heads, 0, spec.head_width))
        return torch.cat([empty, *states], 2)

    def zeros(self, shape: Sequence[int]) -> Tensor:
        return self._like.new_zeros(tuple(shape))

    def place(self, numbers: Ints) -> Tensor:
        return torch.from_numpy(numbers).to(self._like.device, non_blocking=True)


class PaddedBatch:
    def __init__(self, network: PaddedNetwork, prompts: Sequence[Prompt]) -> None:
        self._network = network
        read = [[*prompt.source, *prompt.extra] for prompt in prompts]
        around = [prompt.surroundings for prompt in prompts if prompt.surroundings]
        lengths = np.array([len(row) for row in read])
        self._memory = network.encode(pad(read), lengths, is_second=bool(around))
        self._source_lengths = network.place(np.array([len(prompt.source) for prompt in prompts]))
        self._owners = np.arange(len(prompts))
        rows, heads, _, width = self._memory[0].shape
        self._past = network.zeros((len(self._memory), rows, heads, 0, width))
        self._context: list[Tensor] = []
        if around:
            distances = pad([each.distances for each in around], UNSEEN)
            shape = len(around[0].table), rows, heads, distances.shape[1], width
            context = network.zeros(shape)
            for row, (table, start, seen) in enumerate(around):
                context[:, row, :, : len(seen)] = table[:, :, start : start + len(seen)]
            self._context = [*context, network.place(distances)]

    def step(self, ids: Ints, lengths: Ints) -> Logits:
        place, (rows, new) = self._network.place, ids.shape
        self._make_room(max(1, lengths.max()), rows)
        context = [part[:rows] for part in self._context]
        step = Step(
            place(ids.clip(0)),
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
            past = self._network.zeros((parts, rows, heads, larger, width))
            past[:, :, :, :capacity] = self._past[:, :rows]
            self._past = past

    def keep(self, rows: Ints) -> None:
        """Only the rows that move are copied."""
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

    def states(self, row: int, length: int) -> Tensor:
        layers = self._network.spec.context_layers
        parts = [2 * layer + side for layer in layers for side in (0, 1)]
        return self._past[:, row, :, :length][parts]
