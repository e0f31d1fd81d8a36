"""Exports a torch module for ONNX Runtime, in float or with int8 linear layers."""

import logging
import warnings
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

OPSET = 23


class Int8Linear(nn.Module):
    """A linear layer on 8-bit integers. It exists to be exported and cannot run in torch.

    Each row of the input has its own scale, so a row's result does not depend on what else is
    in the batch. `spread` is the size of each input channel: a few channels are far larger than
    the rest, and part of that is moved into the weights (SmoothQuant, Xiao et al. 2023).
    One that `rectifies` does the ReLU before it too, since unsigned levels stop at zero anyway.
    """

    def __init__(
        self, linear: nn.Linear, spread: Tensor | None = None, *, rectifies: bool = False
    ) -> None:
        super().__init__()
        weight = linear.weight.detach().T  # [in, out]
        self.is_smoothed = spread is not None
        if spread is not None:
            grow = (spread.clamp(min=1e-3) / weight.abs().amax(1).clamp(min=1e-3)).sqrt()
            self.shrink = nn.Buffer(1 / grow)
            weight = weight * grow[:, None]
        # Without VNNI, x86 adds neighbouring products in 16 bits. So that none can overflow, two
        # neighbours' levels add up to 128 at most. ONNX Runtime's own remedy halves its speed.
        pairs = weight[::2] + weight[1::2]
        scale = torch.cat([weight, pairs]).abs().amax(0).clamp(min=1e-12) / 127
        self.weight = nn.Buffer((weight / scale).round().to(torch.int8).contiguous())
        self.scale = nn.Buffer(scale / (255 if rectifies else 127))
        self.step = nn.Buffer(torch.tensor(1 / (255 if rectifies else 127)))
        self.zero = nn.Buffer(torch.tensor(0 if rectifies else 128, dtype=torch.uint8))
        self.bias, self.rectifies = linear.bias, rectifies

    def forward(self, x: Tensor) -> Tensor:
        if self.is_smoothed:
            x = x * self.shrink
        peak = (x if self.rectifies else x.abs()).amax(-1, keepdim=True).clamp(min=1e-12)
        levels = torch.onnx.ops.symbolic(
            "QuantizeLinear",
            [x, peak[:, 0] * self.step] if self.rectifies else [x / peak, self.step, self.zero],
            {"axis": 0},
            dtype=torch.uint8,
            shape=x.shape,
            version=OPSET,
        )
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            [levels, self.weight, peak, self.scale, self.zero],
            dtype=torch.float32,
            shape=(*x.shape[:-1], len(self.scale)),
            version=1,
        )
        return product if self.bias is None else product + self.bias


class HalfEmbedding(nn.Module):
    """An embedding table at half the memory."""

    def __init__(self, embedding: nn.Embedding) -> None:
        super().__init__()
        self.weight = nn.Buffer(embedding.weight.detach().half())

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).float()


@torch.no_grad()
def quantise(
    module: nn.Module, example: tuple[Any, ...] = (), smooth: Collection[nn.Module] = ()
) -> None:
    """Make the layers under `module` small. Running `example` measures the spreads for `smooth`.

    Smooth only layers that follow a norm. After a sparse activation, a short example leaves
    most channels unseen, and smoothing by it does great harm.
    """
    spreads: dict[nn.Module, Tensor] = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        spreads[layer] = inputs[0].abs().flatten(0, -2).amax(0)

    for layer in smooth:
        layer.register_forward_pre_hook(measure)
    if smooth:
        module(*example)
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.Linear):
            module.set_submodule(name, Int8Linear(child, spreads.get(child)))
        elif isinstance(child, nn.Embedding):
            module.set_submodule(name, HalfEmbedding(child))


def export(module: nn.Module, example: tuple[Any, ...], axes: Sequence[Any], path: Path) -> None:
    """Write `module` to `path`. `axes` mirrors `example` and names the sizes that vary."""
    export_each({path: module}, example, axes)


def export_each(
    modules: Mapping[Path, nn.Module], example: tuple[Any, ...], axes: Sequence[Any]
) -> None:
    """Tracing is slow, so modules that print alike and have like weights share one trace."""
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    traces: dict[str, Any] = {}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        for path, module in modules.items():
            weights = module.state_dict()
            form = f"{module} {[(name, x.shape) for name, x in weights.items()]}"
            if form not in traces:
                traces[form] = torch.onnx.export(
                    module.eval(),
                    example,
                    dynamic_shapes=tuple(axes),
                    opset_version=OPSET,
                    optimize=False,  # which would fold these weights in
                    verbose=False,
                )
            program = torch.onnx.ONNXProgram(traces[form].model.clone(), None)
            program.apply_weights(weights)
            program.optimize()
            program.save(path, external_data=True)
