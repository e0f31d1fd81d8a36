"""A pool of documents, made ready for a few steps of the translator's training."""

import random
from collections.abc import Callable, Sequence
from itertools import accumulate, islice

import numpy as np
import torch
from torch import Tensor

from decalage.training.losses import Encoded, Terms, joint
from decalage.training.parallel import Example, Pair
from decalage.training.rewards import Tokens
from decalage.translator.context import UNSEEN, Window, windows
from decalage.translator.decoding import Row, decode
from decalage.translator.network import Prompt, Surroundings, pad
from decalage.translator.on_torch import SampledLogits, TorchLogits, TorchNetwork

# Sentences of like length share a step, so a pool is sorted into this many.
STEPS = 4
HEARD_SHARE = 0.3
BEGUN_SHARE = 0.15

Reward = Callable[[Sequence[Tokens], Sequence[Tokens]], list[float]]


class Lesson:
    def __init__(
        self,
        network: TorchNetwork,
        documents: Sequence[Sequence[Example]],
        rng: random.Random,
        rewards: Sequence[Reward] = (),
        *,
        own_context: bool = False,
    ) -> None:
        """The second pass reads the references or, with `own_context`, the first pass."""
        self._network, self._model = network, network.model
        self._sizes = [len(document) for document in documents]
        self._pairs: list[Pair] = []
        self._prompts: list[Prompt] = []
        for document in documents:
            pairs = [e.heard if rng.random() < HEARD_SHARE else e.written for e in document]
            self._pairs += pairs
            for before, pair in zip([None, *pairs], pairs, strict=False):
                reads_source = before and self._model.spec.context == "source"
                self._prompts.append(
                    Prompt(pair.source, before.source if before and reads_source else ())
                )
        references = [pair.target for pair in self._pairs]
        greedy = self._decoded(self._prompts, references) if rewards or own_context else references

        self._windows = [Window(slice(0, 0), np.zeros(0, np.int64))] * len(self._pairs)
        spec = self._model.spec
        self._table = network.join([])
        if spec.context == "translation":
            self._read_context(greedy if own_context else references, rng)
        self._rollouts: list[tuple[list[list[int]], list[float]]] = []
        if rewards:
            self._roll_out(self._prompts, greedy, rewards)
        if rewards and self._model.second:
            prompts = [
                Prompt(p.source, (), Surroundings(self._table, seen.span.start, seen.distances))
                for p, seen in zip(self._prompts, self._windows, strict=True)
            ]
            self._roll_out(prompts, self._decoded(prompts, greedy), rewards)

        # Unfinished sentences stand alone, and earn no reward.
        begun = [e.begun for document in documents for e in document if rng.random() < BEGUN_SHARE]
        self._pairs += begun
        self._prompts += [Prompt(pair.source) for pair in begun]
        self._windows += [Window(slice(0, 0), np.zeros(0, np.int64))] * len(begun)
        for samples, advantages in self._rollouts:
            samples += [[]] * len(begun)
            advantages += [0.0] * len(begun)
        self._batches = rng.sample(self._sorted([len(p.target) for p in self._pairs]), STEPS)

    def _sorted(self, lengths: Sequence[int]) -> list[list[int]]:
        """The sentences in `STEPS` batches, of about the same number of tokens."""
        sizes = np.maximum(lengths, [len(pair.source) - 4 for pair in self._pairs])
        order = np.argsort(sizes, kind="stable")
        total = sizes[order].cumsum()
        cuts = np.searchsorted(total, total[-1] * np.arange(1, STEPS) / STEPS)
        return [(batch if len(batch) else order).tolist() for batch in np.split(order, cuts)]

    def _decoded(self, prompts: Sequence[Prompt], drafts: Sequence[list[int]]) -> list[list[int]]:
        rows = list(map(Row, prompts, drafts))
        for row in rows:
            row.limit = min(row.limit, len(row.prompt.source) * 3 // 2 + 4)
        decode(self._network, self._model.spec, rows)
        return [row.output for row in rows]

    def _by_document(self, sentences: Sequence[list[int]]) -> list[Tokens]:
        remaining = iter(sentences)
        return [list(islice(remaining, size)) for size in self._sizes]

    def _roll_out(
        self, prompts: Sequence[Prompt], greedy: list[list[int]], rewards: Sequence[Reward]
    ) -> None:
        """Self-critical training (Rennie et al. 2017): the greedy document is the baseline."""
        self._network.logits_type = SampledLogits
        samples = self._decoded(prompts, [[]] * len(prompts))
        self._network.logits_type = TorchLogits
        references = self._by_document([pair.target for pair in self._pairs])
        sampled, baseline = (
            np.sum([reward(self._by_document(outputs), references) for reward in rewards], 0)
            for outputs in (samples, greedy)
        )
        self._rollouts.append((samples, (sampled - baseline).repeat(self._sizes).tolist()))

    @torch.no_grad()
    def _read_context(self, outputs: list[list[int]], rng: random.Random) -> None:
        """Lay the first decoder's keys and values end to end, and find each sentence's window."""
        spec, place = self._model.spec, self._network.place
        lengths = np.array([len(output) + 1 for output in outputs])
        starts = lengths.cumsum() - lengths
        parts = place(np.array([2 * i + side for i in spec.context_layers for side in (0, 1)]))
        self._table = self._network.zeros((len(parts), spec.heads, lengths.sum(), spec.head_width))
        for batch in self._sorted(lengths.tolist()):
            encoded = Encoded(self._network, [self._prompts[i] for i in batch])
            _, added = encoded.forced(self._model.first, [outputs[i] for i in batch])
            rows, columns = np.nonzero(np.arange(added.shape[1]) < lengths[batch, None])
            states = added[place(rows), place(columns)][:, parts].permute(1, 2, 0, 3)
            self._table[:, :, place(starts[batch][rows] + columns)] = states
        self._windows = [
            Window(slice(offset + span.start, offset + span.stop), distances)
            for stop, size in zip(accumulate(self._sizes), self._sizes, strict=True)
            for offset in [starts[stop - size]]
            for span, distances in windows(
                lengths[stop - size : stop].tolist(), both_sides=rng.random() < 0.3
            )
        ]

    def _context(self, batch: list[int]) -> tuple[object, ...]:
        if self._model.spec.context != "translation":
            return ()
        distances = pad([self._windows[i].distances for i in batch], UNSEEN)
        starts = np.array([self._windows[i].span.start for i in batch])
        tokens = (starts[:, None] + np.arange(distances.shape[1])).clip(
            max=self._table.shape[2] - 1
        )
        place = self._network.place
        # [heads, tokens, head width] to [rows, heads, window, head width], in one gather.
        heads = place(np.arange(self._table.shape[1]))[:, None] * self._table.shape[2]
        index = place(tokens)[:, None] + heads
        gather = torch.nn.functional.embedding
        return [gather(index, part.flatten(0, 1)) for part in self._table], place(distances)

    def loss(self, step: int) -> Tensor:
        batch = self._batches[step]
        encoded = Encoded(self._network, [self._prompts[i] for i in batch])
        references = [self._pairs[i].target for i in batch]
        passes = []
        for at, decoder in enumerate(filter(None, [self._model.first, self._model.second])):
            context = self._context(batch) if at else ()
            terms = Terms(encoded.surprise(decoder, references, *context))
            if self._rollouts:
                samples, advantages = self._rollouts[at]
                terms = terms._replace(
                    sample=encoded.surprise(decoder, [samples[i] for i in batch], *context),
                    advantage=terms.reference.new_tensor([advantages[i] for i in batch]),
                )
            passes.append(terms)
        return joint(passes) / sum(len(reference) + 1 for reference in references)
