"""Beam search, and the scoring of given translations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decalage.models.runtime import Ints
from decalage.translator.decoding import length_limit
from decalage.translator.network import Network, Prompt, batches, compacted, pad
from decalage.translator.spec import Spec

# A beam this far behind a finished translation is not worth finishing as a runner-up.
HOPELESS = 3.0


class Candidate(NamedTuple):
    output: list[int]
    score: float
    """Its log-probability. Dividing that by the length gave worse translations."""


def search(
    network: Network, spec: Spec, prompts: Sequence[Prompt], width: int
) -> list[list[Candidate]]:
    """Up to `width` finished translations of each prompt, best first."""
    found: list[list[Candidate]] = [[] for _ in prompts]
    for chosen in batches(network, [prompt.size for prompt in prompts], width):
        _search(network, spec, [prompts[i] for i in chosen], [found[i] for i in chosen], width)
    return [sorted(each, key=lambda c: -c.score)[:width] for each in found]


def _search(
    network: Network, spec: Spec, prompts: list[Prompt], found: list[list[Candidate]], width: int
) -> None:
    batch = network.begin(prompts)
    live = np.arange(len(prompts))
    limits = np.array([length_limit(prompt) for prompt in prompts])
    best = np.full(len(prompts), -np.inf)
    ids = np.full((len(live), 1), spec.start_token)  # [rows, tokens so far]
    totals = np.zeros((len(live), 1))  # [sentences, beams]
    while len(live):
        length, beams = ids.shape[1], totals.shape[1]
        tokens, logs = batch.step(ids[:, -1:], np.full(len(ids), length - 1)).top(width + 1)
        tokens = tokens.reshape(len(live), -1)
        sums = (totals.reshape(-1, 1) + logs[:, 0]).reshape(len(live), -1)
        parents = np.arange(len(live) * beams).repeat(width + 1).reshape(len(live), -1)
        ends = tokens == spec.end_token
        among_best = sums >= np.sort(sums)[:, -width, None]
        for at, column in zip(*np.nonzero(ends & among_best), strict=True):
            candidate = Candidate(ids[parents[at, column], 1:].tolist(), sums[at, column])
            found[live[at]].append(candidate)
            best[live[at]] = max(best[live[at]], candidate.score)
        order = np.argsort(np.where(ends, np.inf, -sums))[:, :width]
        if beams > 1:
            order = np.take_along_axis(order, _seats(order // (width + 1)), 1)
        chosen = np.arange(len(live))[:, None], order
        totals, tokens, parents = sums[chosen], tokens[chosen], parents[chosen]
        margins = np.array([HOPELESS * (len(found[i]) < width) for i in live])
        has_hope = totals.max(1) > best[live] - margins
        kept = compacted((has_hope & (length < limits[live])).tolist())
        rows = parents[kept].ravel()
        batch.keep(rows)
        ids = np.concatenate([ids[rows], tokens[kept].reshape(-1, 1)], 1)
        live, totals = live[kept], totals[kept]


def _seats(parents: Ints) -> Ints:
    """An order for each sentence's beams in which a parent's first child takes its place.

    The cache of such a child need not be copied.
    """
    is_child = parents[:, None] == np.arange(parents.shape[1])[:, None]  # [sentences, seat, beam]
    seats: Ints = is_child.argmax(2)
    is_first = np.take_along_axis(seats, parents, 1) == np.arange(parents.shape[1])
    seats[~is_child.any(2)] = np.nonzero(~is_first)[1]
    return seats


def score(
    network: Network,
    spec: Spec,
    prompts: Sequence[Prompt],
    outputs: Sequence[Sequence[Sequence[int]]],
    beginnings: Sequence[Sequence[int]] = (),
) -> list[list[float]]:
    """The log-probability of each of a prompt's `outputs`, after its beginning if it has one."""
    beginnings = beginnings or [()] * len(prompts)
    scores: list[list[float]] = [[] for _ in prompts]
    # The logits of a whole sentence are what fills the memory here.
    sizes = [2 * max(map(len, each), default=0) + 2 for each in outputs]
    for chosen in batches(network, sizes, max(map(len, outputs), default=1)):
        batch = network.begin([prompts[i] for i in chosen])
        starts = [[spec.start_token, *beginnings[i]] for i in chosen]
        lengths = np.array([len(start) - 1 for start in starts])
        if lengths.any():
            batch.step(pad(starts, -1), lengths * 0)
        pairs = [(row, output) for row, i in enumerate(chosen) for output in outputs[i]]
        if not pairs:
            continue
        rows = np.array([row for row, _ in pairs])
        batch.keep(rows)
        logits = batch.step(
            pad([[starts[r][-1], *output] for r, output in pairs], -1), lengths[rows]
        )
        logs = logits.log_probability(pad([[*output, spec.end_token] for _, output in pairs], -1))
        for (row, output), line in zip(pairs, logs, strict=True):
            scores[chosen[row]].append(float(line[: len(output) + 1].sum()))
    return scores
