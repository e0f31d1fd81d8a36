"""Greedy decoding that checks a draft in one step and generates only where it disagrees."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from decalage.models.runtime import Floats, Ints
from decalage.translator.network import Network
from decalage.translator.spec import MAX_TOKENS, Spec

# After a disagreement, this many of the draft's next tokens are tried at a time.
REDRAFT_TOKENS = 6
CACHE_GROWTH_TOKENS = 16


@dataclass
class Row:
    """One sentence to decode; `decode` fills in the fields from `output` on."""

    source: list[int]
    draft: Sequence[int] = ()
    bias: float = 0.0
    """A draft token stands unless another's logit is higher by more than this."""
    output: list[int] = field(default_factory=list)
    swayed: bool = False
    """Whether the bias changed the output."""
    ended: bool = False
    """Whether the model ended the sentence before the length limit did."""

    @property
    def limit(self) -> int:
        return min(2 * len(self.source) + 8, MAX_TOKENS - 1)

    @property
    def active(self) -> bool:
        return not self.ended and len(self.output) < self.limit

    def guess(self) -> Sequence[int]:
        """The draft's idea of what comes next."""
        if not self.output:
            return self.draft[: self.limit - 1]
        after = [i + 1 for i, token in enumerate(self.draft) if token == self.output[-1]]
        if not after:
            return ()
        start = min(after, key=lambda i: abs(i - len(self.output)))
        return self.draft[start : start + min(REDRAFT_TOKENS, self.limit - len(self.output) - 1)]

    def accept(self, guess: Sequence[int], logits: Floats, end_token: int) -> int:
        """Take the guess as far as it holds and one token more. Return how many were taken."""
        # The bias holds the shown beginning still; it has no say once that has changed.
        bias = 0.0 if self.output else self.bias
        taken = 0
        for taken, best in enumerate(logits[: len(guess) + 1].argmax(-1).tolist()):
            if taken < len(guess) and best == guess[taken]:
                self.output.append(best)
            elif taken < len(guess) and logits[taken, best] - logits[taken, guess[taken]] < bias:
                self.output.append(guess[taken])
                self.swayed = True
            else:
                self.ended = best == end_token
                if not self.ended:
                    self.output.append(best)
                break
        return taken + 1


def _pad(rows: Sequence[Sequence[int]]) -> Ints:
    padded = np.zeros((len(rows), max(map(len, rows))), np.int64)
    for line, row in zip(padded, rows, strict=True):
        line[: len(row)] = row
    return padded


def decode(network: Network, spec: Spec, rows: Sequence[Row]) -> None:
    """Decode `rows` as one batch. With no bias, the draft changes the time taken and no more."""
    live = list(rows)
    source_lengths = np.array([len(row.source) for row in live])
    memory = network.encode(_pad([row.source for row in live]), source_lengths)
    _, heads, _, width = memory[0].shape
    capacity = max(len(row.draft) for row in live) + CACHE_GROWTH_TOKENS
    past = np.zeros((len(memory), len(live), heads, capacity, width), np.float32)

    while live:
        count = len(live)
        lengths = [len(row.output) for row in live]
        guesses = [row.guess() for row in live]
        ids = _pad(
            [
                [row.output[-1] if row.output else spec.start_token, *guess]
                for row, guess in zip(live, guesses, strict=True)
            ]
        )
        logits, added = network.step(
            ids,
            np.array(lengths),
            source_lengths[:count],
            list(past[:, :count]),
            [part[:count] for part in memory],
        )
        if max(lengths) + ids.shape[1] > past.shape[3]:
            past = np.pad(past[:, :count], [(0, 0)] * 3 + [(0, CACHE_GROWTH_TOKENS), (0, 0)])
        new = np.stack(added)  # [parts, rows, heads, new, head width]
        for i in reversed(range(count)):
            taken = live[i].accept(guesses[i], logits[i], spec.end_token)
            past[:, i, :, lengths[i] : lengths[i] + taken] = new[:, i, :, :taken]
            if not live[i].active:
                # The last row moves into the gap, so the live rows stay one slice of each cache.
                last = len(live) - 1
                if i != last:
                    live[i] = live[last]
                    past[:, i] = past[:, last]
                    for array in (source_lengths, *memory):
                        array[i] = array[last]
                live.pop()
