"""The translator's losses. Equations are numbered as in Xiong et al. (2019)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from decalage.translator.model.layers import Decoder
from decalage.translator.network import Prompt, pad
from decalage.translator.on_torch import TorchNetwork

# The share of each pass's loss that goes to likelihood when there is a reward.
BALANCE = (0.85, 0.80)


class Encoded:
    """A batch of sources after the encoder, which both passes share."""

    def __init__(self, network: TorchNetwork, prompts: Sequence[Prompt]) -> None:
        self._place, self._spec = network.place, network.model.spec
        read = [[*prompt.source, *prompt.extra] for prompt in prompts]
        memory = network.model.encoder(self._place(pad(read)), self._lengths(read))
        self._memory = [part.contiguous() for part in memory]
        self._source_lengths = self._lengths([prompt.source for prompt in prompts])

    def _lengths(self, rows: Sequence[Sequence[int]]) -> Tensor:
        return self._place(np.array([len(row) for row in rows]))

    def forced(
        self, decoder: Decoder, targets: Sequence[Sequence[int]], *context: object
    ) -> tuple[Tensor, Tensor]:
        """What the decoder gives when it is fed `targets`."""
        ids = self._place(pad([[self._spec.start_token, *target] for target in targets]))
        lengths = self._source_lengths
        outputs: tuple[Tensor, Tensor] = decoder(
            ids, lengths * 0, lengths, [], self._memory, *context
        )
        return outputs

    def surprise(
        self, decoder: Decoder, targets: Sequence[Sequence[int]], *context: object
    ) -> Tensor:
        """Each target's negative log-likelihood: equation 1, or with a context, equation 3."""
        states, _ = self.forced(decoder, targets, *context)
        labels = pad([[*target, self._spec.end_token] for target in targets], -1)
        rows, columns = np.nonzero(labels >= 0)
        logits = decoder.output(states[self._place(rows), self._place(columns)])
        each = functional.cross_entropy(
            logits.float(), self._place(labels[rows, columns]), reduction="none"
        )
        return each.new_zeros(len(targets)).index_add(0, self._place(rows), each)


class Terms(NamedTuple):
    """One pass's part in the loss, sentence by sentence."""

    reference: Tensor
    """The negative log-likelihood of the references."""
    sample: Tensor | None = None
    """That of sampled translations, if there is a reward."""
    advantage: Tensor | None = None
    """The sampled document's reward, less the greedy one's."""


def self_critical(sample: Tensor, advantage: Tensor) -> Tensor:
    """Equations 8 and 11."""
    return (advantage * sample).sum()


def joint(passes: Sequence[Terms]) -> Tensor:
    """Equation 10, or without rewards, equation 2."""
    losses = [
        terms.reference.sum()
        if terms.sample is None or terms.advantage is None
        else balance * terms.reference.sum()
        + (1 - balance) * self_critical(terms.sample, terms.advantage)
        for terms, balance in zip(passes, BALANCE, strict=False)
    ]
    return torch.stack(losses).sum()
