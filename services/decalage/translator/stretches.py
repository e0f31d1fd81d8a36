"""The model cut at its attentions. What lies between two works on each token by itself."""

from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from decalage.translator.model import Model, layers


class Start(nn.Module):
    """From tokens to the residual stream, and the first attention's projections."""

    def __init__(self, inputs: layers.Inputs, after: layers.Sublayer) -> None:
        super().__init__()
        self.inputs, self.after = inputs, after

    def forward(self, ids: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        # Adding nothing keeps the positions an input of the graph for a model that ignores them.
        x = self.inputs(ids + 0 * positions, positions)
        return x, self.after.enter(x)


class Stretch(nn.Module):
    """From one attention's result to the next one's projections, or to those of `ends`."""

    def __init__(
        self,
        before: layers.Sublayer,
        feed: layers.Feed | None,
        after: layers.Sublayer | None,
        ends: Sequence[nn.Module] = (),
    ) -> None:
        super().__init__()
        self.before, self.feed, self.after = before, feed, after
        self.ends = nn.ModuleList(ends)

    def forward(self, x: Tensor, mixed: Tensor) -> tuple[Tensor, ...]:
        x = self.before.leave(x, mixed)
        x = self.feed(x) if self.feed else x
        return (x, self.after.enter(x)) if self.after else (x, *(end(x) for end in self.ends))


def cut(stack: layers.Encoder | layers.Decoder) -> Iterator[nn.Module]:
    """A start, and then a stretch after each attention."""
    blocks = cast(list[layers.EncoderBlock | layers.DecoderBlock], list(stack.blocks))
    ends = [stack.norm]
    if isinstance(stack, layers.Encoder):
        ends = [nn.Sequential(stack.norm, memory) for memory in stack.memory]
    yield Start(stack.inputs, blocks[0].own)
    for block, after in zip(blocks, [*blocks[1:], None], strict=True):
        last = block.own
        if isinstance(block, layers.DecoderBlock):
            yield Stretch(block.own, None, last := block.cross)
        yield Stretch(last, block.feed, after.own if after else None, ends)


def tables(model: Model) -> dict[str, Tensor]:
    """The weights that the attentions themselves need."""
    found = {
        "encoder": model.encoder.inputs.biases.expand(-1, model.encoder.heads),
        "first": model.first.inputs.biases.expand(-1, model.first.heads),
        "none": torch.zeros(1, model.first.heads),
    }
    for layer, block in enumerate(model.second.blocks if model.second else ()):
        if isinstance(block.context, layers.ContextAttention):
            found[f"nearness {layer}"] = block.context.biases()
            found[f"gate {layer}"] = block.context.gates().flatten()
    return {name: table.contiguous() for name, table in found.items()}
