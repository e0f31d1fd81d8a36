"""Low-rank deltas (Hu et al. 2021): added to a frozen base to train, folded into it to serve."""

import torch
from torch import Tensor, nn


class LowRank(nn.Module):
    """A frozen linear layer plus a trainable `delta_up @ delta_down`, which starts at zero."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.delta_down = nn.Parameter(torch.randn(rank, base.in_features) * base.in_features**-0.5)
        self.delta_up = nn.Parameter(torch.zeros(base.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        narrow = rows @ self.delta_down.T.to(x.dtype)
        out: Tensor = self.base(rows).addmm_(narrow, self.delta_up.T.to(x.dtype))
        return torch.unflatten(out, 0, x.shape[:-1])


def attach(module: nn.Module, rank: int) -> None:
    """Give every linear layer under `module` a delta."""
    for name, child in list(module.named_modules()):
        if isinstance(child, nn.Linear):
            module.set_submodule(name, LowRank(child, rank))


def trained(model: nn.Module) -> dict[str, Tensor]:
    """The parameters that training changes, by name."""
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


@torch.no_grad()
def merge(model: nn.Module, delta: dict[str, Tensor]) -> None:
    """Fold what `trained` gave into a base that has no deltas attached."""
    for name, tensor in delta.items():
        layer, _, kind = name.rpartition(".")
        if kind == "delta_up":
            down = delta[f"{layer}.delta_down"]
            model.get_parameter(f"{layer}.weight").addmm_(tensor.float(), down.float())
        elif kind != "delta_down":
            model.get_parameter(name).copy_(tensor)
