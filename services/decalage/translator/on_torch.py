"""The networks that keep their caches in torch tensors, and so on a GPU."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from decalage.models.bound import BoundGraph
from decalage.models.replay import Replayed
from decalage.models.runtime import Floats, Ints
from decalage.translator.context import MAX_CONTEXT_TOKENS, UNSEEN
from decalage.translator.model import Model
from decalage.translator.network import Logits
from decalage.translator.padded import PaddedNetwork, Step
from decalage.translator.spec import Spec

# The sizes for which CUDA graphs are made.
_ROWS = (16, 64, 256, 512)
_NEW = (1, 8, 32, 64)
_TOKENS = (64, 128)


class TorchLogits:
    """Made only if they are asked for."""

    def __init__(self, states: Tensor, output: Callable[[Tensor], Tensor]) -> None:
        self._states, self._output = states, output

    @torch.no_grad()
    def logits(self) -> Tensor:
        logits: Tensor = self._output(self._states)
        return logits

    def _of(self, values: Tensor, tokens: Ints) -> Tensor:
        return values.gather(-1, torch.from_numpy(tokens.clip(0)).to(values.device)[..., None])[
            ..., 0
        ]

    def best(self, wanted: Ints) -> tuple[Ints, Floats]:
        logits = self.logits()
        peak, best = logits.max(-1)
        lead = peak.float() - self._of(logits, wanted)
        return best.numpy(force=True), lead.numpy(force=True)

    def top(self, count: int) -> tuple[Ints, Floats]:
        logs, tokens = self.logits().log_softmax(-1, torch.float32).topk(count, sorted=False)
        return tokens.numpy(force=True), logs.numpy(force=True)

    def log_probability(self, wanted: Ints) -> Floats:
        return self._of(self.logits().log_softmax(-1, torch.float32), wanted).numpy(force=True)


class SampledLogits(TorchLogits):
    """With Gumbel noise added, the best token is a sample from the model."""

    def logits(self) -> Tensor:
        logits = super().logits().float()
        return logits - torch.empty_like(logits).exponential_().log()


class TorchNetwork(PaddedNetwork):
    """Small batches, where launching kernels is the cost, run as CUDA graphs."""

    def __init__(self, model: Model, batch_tokens: int) -> None:
        super().__init__(model.spec, model.first.output.weight, batch_tokens)
        self.model = model
        self.logits_type = TorchLogits
        self.uses_graphs = self._like.is_cuda
        self._encoders = {e: Replayed(e) for e in (model.encoder, model.second_encoder) if e}
        self._decoder = Replayed(self._decode)

    @torch.no_grad()
    def encode(self, ids: Ints, lengths: Ints, *, is_second: bool) -> list[Tensor]:
        inputs, (rows, tokens) = (self.place(ids), self.place(lengths)), ids.shape
        size = _bucket(rows, _ROWS), _bucket(tokens, _TOKENS)
        encoder = (self.model.second_encoder if is_second else None) or self.model.encoder
        if self.uses_graphs and all(size):
            memory = self._encoders[encoder](inputs, [size, size[:1]])
        else:
            memory = encoder(*inputs)
        plain = torch.contiguous_format
        return [part[:rows, :, :tokens].clone(memory_format=plain) for part in memory]

    @torch.no_grad()
    def decode(self, step: Step) -> tuple[Logits, Tensor]:
        rows, new = step.ids.shape
        _, heads, source, width = step.memory[0].shape
        many, wide = _bucket(rows, _ROWS), _bucket(new, _NEW)
        long = _bucket(max(source, step.past[0].shape[2]), _TOKENS)
        if self.uses_graphs and many and wide and long:
            shapes = [(many, wide), (many,), (many,)] + [(many, heads, long, width)] * 2 * len(
                step.past
            )
            if step.distances is not None:
                shapes += [(many, heads, MAX_CONTEXT_TOKENS, width)] * len(step.context)
                shapes += [(many, MAX_CONTEXT_TOKENS)]
                beyond = (0, MAX_CONTEXT_TOKENS - step.distances.shape[1])
                step = step._replace(distances=functional.pad(step.distances, beyond, value=UNSEEN))
            states, added = self._decoder(step.flat(), shapes)
        else:
            states, added = self._decode(*step.flat())
        return self.logits_type(states[:rows, :new], self.model.first.output), added[:rows, :new]

    def _decode(self, *flat: Tensor) -> tuple[Tensor, Tensor]:
        parts = 2 * len(self.model.first.blocks)
        past, memory, rest = flat[3 : 3 + parts], flat[3 + parts :][:parts], flat[3 + 2 * parts :]
        decoder = self.model.second if rest and self.model.second else self.model.first
        outputs: tuple[Tensor, Tensor] = decoder(*flat[:3], past, memory, rest[:-1], *rest[-1:])
        return outputs


def _bucket(size: int, buckets: Sequence[int]) -> int:
    """The smallest that holds `size`, or 0."""
    return next((bucket for bucket in buckets if bucket >= size), 0)


class BoundNetwork(PaddedNetwork):
    """The graphs converted in float, for onnxruntime-gpu."""

    def __init__(self, spec: Spec, folder: Path, device: str, batch_tokens: int) -> None:
        super().__init__(spec, torch.zeros(0, device=device), batch_tokens)
        self._graphs = {path.stem: BoundGraph(path, device) for path in folder.glob("*.onnx")}

    def encode(self, ids: Ints, lengths: Ints, *, is_second: bool) -> list[Tensor]:
        name = "second_encoder" if is_second and "second_encoder" in self._graphs else "encoder"
        return self._graphs[name](self.place(ids), self.place(lengths))

    def decode(self, step: Step) -> tuple[Logits, Tensor]:
        states, added = self._graphs["second" if step.context else "first"](*step.flat())
        return TorchLogits(states, lambda x: self._graphs["output"](x)[0]), added
