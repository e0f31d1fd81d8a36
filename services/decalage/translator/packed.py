"""The converted model on the CPU: ONNX Runtime between the attentions, on unpadded tokens."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from decalage.models.runtime import Floats, Graph, Ints
from decalage.translator.attention import Pool, Sight, attend, slot_type, store
from decalage.translator.logits import PackedLogits
from decalage.translator.network import Logits, Prompt, pad
from decalage.translator.spec import MAX_TOKENS, TABLES, Spec

# More tokens at once than this would not stay in the CPU's cache.
CHUNK_TOKENS = 384
# A row takes this many slots at a time, since neighbouring slots are read faster.
RUN_SLOTS = 16
POOL_SLOTS = 32_768


class PackedNetwork:
    batch_rows = 384
    batch_tokens = 16_384
    redrafted_rows = 8

    def __init__(self, spec: Spec, folder: Path, threads: int) -> None:
        self.spec, self.tables = spec, load_file(folder / TABLES)
        self.output = Graph(folder / "output.onnx", threads)
        self.stretches = {
            name: [Graph(path, threads) for path in sorted(folder.glob(f"{name}-*.onnx"))]
            for name in ("encoder", "first", "second_encoder", "second")
        }
        layers = len(self.stretches["first"]) // 2
        self.pool: Pool = np.zeros((layers, POOL_SLOTS), slot_type(spec.heads, spec.head_width))
        """One for all batches, because fresh pages are slow. Unused slots take no memory."""
        self.used = 0
        # The kernels are compiled or loaded at their first use, which no speaker should wait for.
        start = np.array([[spec.start_token]])
        self.begin([Prompt([spec.end_token])]).step(start, np.zeros(1, np.int64)).top(1)

    def size(self, prompt: Prompt) -> int:
        return len(prompt.source)

    def begin(self, prompts: Sequence[Prompt]) -> "PackedBatch":
        self.used = 0
        return PackedBatch(self, prompts)

    def join(self, states: Sequence[Pool]) -> Pool:
        """[layers, tokens]."""
        return np.concatenate([self.pool[self.spec.context_layers, :0], *states], 1)

    def take(self, count: int) -> Ints:
        """Slots in a row that the batch has not used yet."""
        start, self.used = self.used, self.used + count
        if self.used > self.pool.shape[1]:
            larger = np.zeros((len(self.pool), 2 * self.used), self.pool.dtype)
            larger[:, :start] = self.pool[:, :start]
            self.pool = larger
        return np.arange(start, self.used)


class PackedBatch:
    def __init__(self, network: PackedNetwork, prompts: Sequence[Prompt]) -> None:
        self._network = network
        around = [prompt.surroundings for prompt in prompts if prompt.surroundings]
        self._encoder = (
            network.stretches["second_encoder"] if around else []
        ) or network.stretches["encoder"]
        self._decoder = (network.stretches["second"] if around else []) or network.stretches[
            "first"
        ]
        ids = pad([[*prompt.source, *prompt.extra] for prompt in prompts], -1)
        self._memory = np.zeros_like(ids)
        self._memory[ids >= 0] = network.take(int((ids >= 0).sum()))
        for rows, columns in _chunks(ids):
            self._encode(ids[rows, columns], rows, columns)
        self._source_lengths = np.array([len(prompt.source) for prompt in prompts])
        self._owners = np.arange(len(prompts))
        self._past = np.full((len(prompts), RUN_SLOTS), -1)
        self._shares_slots = False

        starts = {}
        for table in {id(each.table): each.table for each in around}.values():
            starts[id(table)] = network.used
            network.take(table.shape[1])
            for layer, states in zip(network.spec.context_layers, table, strict=True):
                network.pool[layer, starts[id(table)] : network.used] = states
        self._context_lengths = np.array([len(each.distances) for each in around])
        self._distances = pad([each.distances for each in around] or [()])
        first_slots = np.array([starts[id(each.table)] + each.start for each in around], np.int64)
        self._context = first_slots[:, None] + np.arange(self._distances.shape[1])

    def _encode(self, ids: Ints, rows: Ints, columns: Ints) -> None:
        network, slots, own = self._network, self._memory[rows, columns], rows - rows[0]
        biases = network.tables["encoder"]
        table = self._memory[rows[0] : rows[-1] + 1] - slots[0]
        sight = Sight(
            own, np.bincount(own)[own], table, _places(table), columns - MAX_TOKENS, biases
        )
        start, *stretches = self._encoder
        x, *projected = start(ids, columns)
        heads = biases.shape[1]
        pool = np.empty(len(ids), slot_type(heads, projected[0].shape[1] // 3 // heads))
        for stretch in stretches:
            store(projected[0], pool, slots - slots[0])
            x, *projected = stretch(x, attend(projected[0], pool, sight)[0].reshape(len(x), -1))
        for layer, memory in zip(network.pool, projected, strict=True):
            store(memory, layer, slots)

    def step(self, ids: Ints, lengths: Ints) -> Logits:
        self._make_room(lengths, lengths + (ids >= 0).sum(1))
        states = [
            self._decode(ids[rows, columns], rows, lengths[rows] + columns)
            for rows, columns in _chunks(ids)
        ]
        return PackedLogits(np.concatenate(states), ids >= 0, self._network.output)

    def _make_room(self, starts: Ints, stops: Ints) -> None:
        if (lacking := stops.max() - self._past.shape[1]) > 0:
            self._past = np.pad(self._past, [(0, 0), (0, lacking + RUN_SLOTS)], constant_values=-1)
        columns = np.arange(self._past.shape[1])
        if self._shares_slots:
            self._past[columns >= starts[:, None]] = -1
        else:
            stops = -(-stops // RUN_SLOTS) * RUN_SLOTS
        is_new = (self._past < 0) & (columns < stops[:, None])
        self._past[is_new] = self._network.take(int(is_new.sum()))

    def _decode(self, ids: Ints, rows: Ints, positions: Ints) -> Floats:
        """What `model.layers.Decoder` gives for these tokens."""
        tables, owners, past = self._network.tables, self._owners[rows], self._past
        own = Sight(
            rows, positions + 1, past, _places(past), positions - MAX_TOKENS, tables["first"]
        )
        source = Sight(
            owners, self._source_lengths[owners], self._memory, self._memory, rows, tables["none"]
        )
        slots, stretches = past[rows, positions], iter(self._decoder)
        x, projected = next(stretches)(ids, positions)
        for layer, pool in enumerate(self._network.pool):
            store(projected, pool, slots)
            mixed, logs = attend(projected, pool, own)
            if len(self._context_lengths) and f"gate {layer}" in tables:
                counts, nearness = self._context_lengths[owners], tables[f"nearness {layer}"]
                around = Sight(owners, counts, self._context, self._distances, rows * 0, nearness)
                context, context_logs = attend(projected, pool, around)
                share = (1 + np.tanh((context_logs - logs) / 2)) / 2  # of their one softmax
                mixed += (tables[f"gate {layer}"] * share)[..., None] * (context - mixed)
            x, projected = next(stretches)(x, mixed.reshape(len(x), -1))
            x, projected = next(stretches)(
                x, attend(projected, pool, source)[0].reshape(len(x), -1)
            )
        return projected

    def keep(self, rows: Ints) -> None:
        self._shares_slots |= len(set(rows.tolist())) < len(rows)
        self._past, self._owners = self._past[rows], self._owners[rows]

    def states(self, row: int, length: int) -> Pool:
        slots, network = self._past[row, :length], self._network
        return np.stack([network.pool[layer].take(slots) for layer in network.spec.context_layers])


def _chunks(ids: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The rows and columns of the tokens, a few whole rows at a time."""
    rows, columns = np.nonzero(ids >= 0)
    size = -(-len(rows) // -(-len(rows) // CHUNK_TOKENS))
    cuts = [at - columns[at] for at in range(0, len(rows), size)]
    for start, stop in pairwise(dict.fromkeys([*cuts, len(rows)])):
        yield rows[start:stop].copy(), columns[start:stop].copy()


def _places(table: Ints) -> Ints:
    return np.arange(table.shape[1])[None].repeat(len(table), 0)
