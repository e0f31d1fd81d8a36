"""Greedy decoding that checks a draft in one step and generates only where it disagrees."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from decalage.translator.network import Network, Prompt, batches, compacted, pad
from decalage.translator.spec import MAX_TOKENS, Spec

# After a disagreement, this many of the draft's next tokens are tried at a time.
REDRAFT_TOKENS = 4


def length_limit(prompt: Prompt) -> int:
    return min(2 * len(prompt.source) + 8, MAX_TOKENS - 1)


@dataclass
class Row:
    """One sentence to decode; `decode` fills in the fields from `output` on."""

    prompt: Prompt
    draft: Sequence[int] = ()
    held: int = 0
    bias: float = 0.0
    """The first `held` of the draft stand unless another's logit is higher by more than this."""
    output: list[int] = field(default_factory=list)
    ended: bool = False
    """Whether the model ended the sentence before the length limit did."""

    def __post_init__(self) -> None:
        self.limit = length_limit(self.prompt)

    def guess(self) -> Sequence[int]:
        """The draft's idea of what comes next."""
        if not self.output:
            return self.draft[: self.limit - 1]
        after = [i + 1 for i, token in enumerate(self.draft) if token == self.output[-1]]
        if not after:
            return ()
        start = min(after, key=lambda i: abs(i - len(self.output)))
        return self.draft[start : start + min(REDRAFT_TOKENS, self.limit - len(self.output) - 1)]

    def accept(self, guess: Sequence[int], best: list[int], leads: list[float], end: int) -> bool:
        """Take the guess as far as it holds and one token more. Return whether to go on."""
        # The bias holds the shown beginning still; it has no say once that has changed.
        held = 0 if self.output else self.held
        taken = 0
        while taken < len(guess) and (
            best[taken] == guess[taken] or (taken < held and leads[taken] < self.bias)
        ):
            taken += 1
        self.output += guess[:taken]
        self.ended = best[taken] == end
        if not self.ended:
            self.output.append(best[taken])
        return not self.ended and len(self.output) < self.limit


def decode(network: Network, spec: Spec, rows: Sequence[Row]) -> None:
    """With no bias, a row's draft changes the time taken and no more."""
    for chosen in batches(network, [network.size(row.prompt) for row in rows]):
        live = [rows[i] for i in chosen]
        batch = network.begin([row.prompt for row in live])
        while live:
            # Where many rows share a step, wrong guesses cost more than right ones save.
            is_few = len(live) <= network.redrafted_rows
            guesses = [row.guess() if is_few or not row.output else () for row in live]
            ids = pad(
                [
                    [row.output[-1] if row.output else spec.start_token, *guess]
                    for row, guess in zip(live, guesses, strict=True)
                ],
                -1,
            )
            logits = batch.step(ids, np.array([len(row.output) for row in live]))
            best, leads = logits.best(pad([[*guess, spec.end_token] for guess in guesses], -1))
            ends = repeat(spec.end_token)
            alive = list(map(Row.accept, live, guesses, best.tolist(), leads.tolist(), ends))
            if not all(alive):
                kept = compacted(alive)
                batch.keep(kept)
                live = [live[i] for i in kept]
