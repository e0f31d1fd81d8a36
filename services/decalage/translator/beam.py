"""Beam search, and the scoring of given translations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decalage.models.runtime import Ints
from decalage.translator.decoding import length_limit
from decalage.translator.network import Batch, Network, Prompt, batches, compacted, pad
from decalage.translator.spec import Spec

# A beam this far behind a finished translation is not worth finishing as a runner-up.
HOPELESS = 3.0


class Query(NamedTuple):
    prompt: Prompt
    reach: float = math.inf
    """A beam that falls this far behind the best is dropped, which leaves less to compute."""
    shown: Sequence[int] = ()
    cost: float = 0.0
    """Of a translation that does not begin with what is shown."""


class Candidate(NamedTuple):
    output: list[int]
    score: float
    """Its log-probability, less any cost, and perhaps without a beginning that all share."""


def search(
    network: Network, spec: Spec, queries: Sequence[Query], width: int
) -> list[list[Candidate]]:
    """Up to `width` finished translations for each query, best first."""
    found: list[list[Candidate]] = [[] for _ in queries]
    for chosen in batches(network, [network.size(query.prompt) for query in queries], width):
        _search(network, spec, [queries[i] for i in chosen], [found[i] for i in chosen], width)
    return [sorted(each, key=lambda c: -c.score)[:width] for each in found]


def _search(
    network: Network, spec: Spec, queries: list[Query], found: list[list[Candidate]], width: int
) -> None:
    batch, live = network.begin([query.prompt for query in queries]), np.arange(len(queries))
    begun = _undisputed(batch, spec, queries)
    starts = np.array([len(each) - 1 for each in begun])
    limits = np.array([length_limit(query.prompt) for query in queries]) - starts
    reach, cost = np.array([(query.reach, query.cost) for query in queries]).T[..., None]
    shown = pad([[*q.shown[at:], -1] for q, at in zip(queries, starts, strict=True)], -1)
    best = np.full(len(live), -np.inf)
    ids = np.array([each[-1:] for each in begun])  # [rows, tokens so far]
    totals = np.zeros((len(live), 1))  # [sentences, beams]
    while len(live):
        length, beams = ids.shape[1], totals.shape[1]
        owners, fed = live.repeat(beams), np.where(totals.reshape(-1, 1) > -np.inf, ids[:, -1:], -1)
        tokens, logs = (
            x[:, 0] for x in batch.step(fed, starts[owners] + length - 1).top(width + 1)
        )
        if length < shown.shape[1]:
            agrees = (ids[:, 1:] == shown[owners, : length - 1]).all(1, keepdims=True)
            due = shown[owners, length - 1, None]
            logs = logs - cost[owners] * (agrees & (due >= 0) & (tokens != due))
        tokens = tokens.reshape(len(live), -1)
        sums = (totals.reshape(-1, 1) + logs).reshape(len(live), -1)
        sums[sums < sums.max(1, keepdims=True) - reach[live]] = -np.inf
        parents = np.arange(len(live) * beams).repeat(width + 1).reshape(len(live), -1)
        ends = tokens == spec.end_token
        among_best = (sums >= np.sort(sums)[:, -width, None]) & (sums > -np.inf)
        for at, column in zip(*np.nonzero(ends & among_best), strict=True):
            output = [*begun[live[at]][1:], *ids[parents[at, column], 1:].tolist()]
            candidate = Candidate(output, sums[at, column])
            found[live[at]].append(candidate)
            best[live[at]] = max(best[live[at]], candidate.score)
        sums[ends] = -np.inf
        order = np.argsort(-sums)[:, :width]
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


def _undisputed(batch: Batch, spec: Spec, queries: Sequence[Query]) -> list[list[int]]:
    """The start token and those shown that no rival can come within reach of, found in one step."""
    drafts = [q.shown[: length_limit(q.prompt) - 1] if q.cost > q.reach else () for q in queries]
    begun = [[spec.start_token, *draft] for draft in drafts]
    if any(drafts):
        wanted = pad([[*draft, spec.end_token] for draft in drafts], -1)
        _, leads = batch.step(pad(begun, -1), np.zeros(len(begun), np.int64)).best(wanted)
        for each, query, own in zip(begun, queries, leads, strict=True):
            del each[1 + np.cumprod(own < query.cost - query.reach).sum() :]
    return begun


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
