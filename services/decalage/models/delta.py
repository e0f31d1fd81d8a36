"""Low-rank deltas (Hu et al. 2021): added to a frozen base to train, folded into it to serve."""

import torch
from torch import Tensor, nn

# About the size of a weight in BERT and its kin, for which the usual learning rates were found.
_USUAL_WEIGHT = 0.04


class LowRank(nn.Module):
    """A frozen linear layer plus a trainable `delta_up @ delta_down`, which starts at zero.

    With `relative`, each output's delta is scaled by the size of its weights. T5's differ
    twentyfold from layer to layer, so that no one learning rate would suit them all.
    """

    def __init__(self, base: "nn.Linear | LowRank", rank: int, *, relative: bool) -> None:
        super().__init__()
        self.base = base
        outputs, inputs = self.weight.shape
        self.delta_down = nn.Parameter(torch.randn(rank, inputs) * inputs**-0.5)
        self.delta_up = nn.Parameter(torch.zeros(outputs, rank))
        sizes = self.weight.detach().float().square().mean(1, keepdim=True).sqrt() / _USUAL_WEIGHT
        self.delta_scale = nn.Buffer(sizes.half().float()) if relative else None

    @property
    def weight(self) -> Tensor:
        return self.base.weight

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        narrow = rows @ self.delta_down.T.to(x.dtype)
        up = self.delta_up if self.delta_scale is None else self.delta_up * self.delta_scale
        out: Tensor = self.base(rows).addmm_(narrow, up.T.to(x.dtype))
        return torch.unflatten(out, 0, x.shape[:-1])


def attach(module: nn.Module, rank: int, *, relative: bool = False) -> None:
    """Give every linear layer under `module` a delta, on top of any that it has."""
    for name, child in list(module.named_children()):
        if isinstance(child, nn.Linear | LowRank):
            module.set_submodule(name, LowRank(child, rank, relative=relative))
        else:
            attach(child, rank, relative=relative)


def trained(model: nn.Module) -> dict[str, Tensor]:
    """The parameters that training changes, by name."""
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


def stored(model: nn.Module) -> dict[str, Tensor]:
    """What `merge` needs, at half the size."""
    scales = {
        f"{name.removesuffix('delta_up')}delta_scale"
        for name in trained(model)
        if name.endswith("delta_up")
    }
    tensors = trained(model) | {name: b for name, b in model.named_buffers() if name in scales}
    return {name: tensor.detach().half().cpu() for name, tensor in tensors.items()}


def scaled(delta: dict[str, Tensor], share: float) -> dict[str, Tensor]:
    """Go only part of the way from the base (Wortsman et al. 2022)."""
    return {name: x * share if name.endswith("delta_up") else x for name, x in delta.items()}


@torch.no_grad()
def merge(model: nn.Module, delta: dict[str, Tensor]) -> None:
    """Fold what `stored` gave into a base that has no deltas attached."""
    for name, tensor in delta.items():
        layer, _, kind = name.rpartition(".")
        if kind == "delta_up":
            down = delta[f"{layer}.delta_down"]
            up = tensor.float() * delta.get(f"{layer}.delta_scale", 1.0)
            model.get_parameter(f"{layer}.weight").addmm_(up, down.float())
        elif not kind.startswith("delta_"):
            model.get_parameter(name).copy_(tensor)
