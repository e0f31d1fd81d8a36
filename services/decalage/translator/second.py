"""What a trained second pass (Xiong et al. 2019) reads of the sentences around its own."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from decalage.translator.context import windows
from decalage.translator.jobs import Part, Passage
from decalage.translator.network import Array, Network, Prompt, Surroundings, batches, pad
from decalage.translator.spec import Spec

# The first pass's keys and values are kept for about this many tokens.
CACHED_TOKENS = 16_000


class Reader:
    """Makes the second pass's prompts."""

    def __init__(self, network: Network, spec: Spec) -> None:
        self._network, self._spec = network, spec
        self._states: OrderedDict[Part, Array] = OrderedDict()
        self._tokens = 0

    def prompts(self, passages: Sequence[Passage]) -> list[list[Prompt]]:
        """One for each of a passage's own parts."""
        if self._spec.context == "translation":
            # Live, nothing looks at the last sentence yet.
            self._remember(
                [p for x in passages for p in x.parts[: -1 if x.later is None else None]]
            )
        prompts = [self._prompts(passage) for passage in passages]
        while self._tokens > CACHED_TOKENS:
            self._tokens -= len(self._states.popitem(last=False)[0].output) + 1
        return prompts

    def _prompts(self, passage: Passage) -> list[Prompt]:
        spec, parts = self._spec, passage.parts
        if not spec.context:
            return [Prompt(parts[i].source) for i in passage.places]
        if spec.context == "source":
            return [
                Prompt(parts[i].source, parts[i - 1].source if i else ()) for i in passage.places
            ]
        lengths = [len(part.output) + 1 if part in self._states else 0 for part in parts]
        known = [part for part in parts if part in self._states]
        table = self._network.join([self._states[part] for part in known])
        for part in known:
            self._states.move_to_end(part)
        seen = windows(lengths, both_sides=passage.later is not None)
        return [
            Prompt(parts[i].source, (), Surroundings(table, seen[i].span.start, seen[i].distances))
            for i in passage.places
        ]

    def _remember(self, parts: Sequence[Part]) -> None:
        """Run the first decoder over its own translations, for its keys and values."""
        new = [part for part in dict.fromkeys(parts) if part not in self._states]
        for chosen in batches(self._network, [len(part.source) for part in new]):
            batch = self._network.begin([Prompt(new[i].source) for i in chosen])
            ids = pad([[self._spec.start_token, *new[i].output] for i in chosen], -1)
            batch.step(ids, np.zeros(len(ids), np.int64))
            for row, i in enumerate(chosen):
                length = len(new[i].output) + 1
                self._states[new[i]] = batch.states(row, length)
                self._tokens += length
