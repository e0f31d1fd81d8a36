"""The Transformer (Vaswani et al. 2017), shaped for the engine. T5 and Marian both fit it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from decalage.translator.context import SENTENCES, UNSEEN
from decalage.translator.spec import MAX_TOKENS

MASKED = -1e9
# Gates and distances must travel further than other weights do, at the same learning rate.
_STRIDE = 10.0


def linear(weights: Sequence[Tensor], biases: Sequence[Tensor] = ()) -> nn.Linear:
    """One layer that computes several projections of the same input."""
    weight = torch.cat(list(weights))
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight)
    if biases:
        layer.bias = nn.Parameter(torch.cat(list(biases)))
    return layer


def _split_heads(x: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """[rows, tokens, parts * width] to `parts` of [rows, heads, tokens, head width]."""
    return torch.unflatten(x, -1, (parts * heads, -1)).transpose(1, 2).chunk(parts, dim=1)


def _join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _padding(lengths: Tensor, size: int, like: Tensor) -> Tensor:
    """[rows, 1, 1, size]: zero up to each row's length, masked after it."""
    beyond = torch.arange(size, device=lengths.device) >= lengths[:, None]
    return (beyond.to(like.dtype) * MASKED)[:, None, None]


class Inputs(nn.Module):
    """Words, and either kind of position: added to the words, or to the attention's scores."""

    def __init__(self, words: Tensor, biases: Tensor, places: Tensor | None = None) -> None:
        """`biases` [2 * MAX_TOKENS + 1, heads] goes by key position minus query position."""
        super().__init__()
        self.words = nn.Embedding(words.shape[0], words.shape[1], _weight=words)
        self.biases = nn.Buffer(biases)
        self.register_buffer("places", places)

    def forward(self, ids: Tensor, positions: Tensor) -> Tensor:
        x: Tensor = self.words(ids)
        if isinstance(self.places, Tensor):
            return x + self.places[positions.clamp(max=len(self.places) - 1)]
        return x

    def bias(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Positions [rows, queries] and [keys] to [rows, heads, queries, keys]."""
        index = (keys - queries[:, :, None]).clamp(-MAX_TOKENS, MAX_TOKENS) + MAX_TOKENS
        return nn.functional.embedding(index, self.biases).permute(0, 3, 1, 2)


class Sublayer(nn.Module):
    """A projection in, some work, a projection out and a residual, normed before or after."""

    def __init__(self, into: nn.Module, out: nn.Module, norm: nn.Module, *, norm_first: bool):
        super().__init__()
        self.into, self.out, self.norm = into, out, norm
        self.norm_first = norm_first

    def enter(self, x: Tensor) -> Tensor:
        projected: Tensor = self.into(self.norm(x) if self.norm_first else x)
        return projected

    def leave(self, x: Tensor, work: Tensor) -> Tensor:
        x = x + self.out(work)
        out: Tensor = x if self.norm_first else self.norm(x)
        return out


class Feed(Sublayer):
    def __init__(self, around: Sublayer, activation: nn.Module) -> None:
        super().__init__(around.into, around.out, around.norm, norm_first=around.norm_first)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        return self.leave(x, self.activation(self.enter(x)))


class EncoderBlock(nn.Module):
    def __init__(self, own: Sublayer, feed: Feed, heads: int) -> None:
        super().__init__()
        self.own, self.feed = own, feed
        self.heads = heads

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = _split_heads(self.own.enter(x), 3, self.heads)
        x = self.own.leave(x, _join_heads((q @ k.transpose(2, 3) + bias).softmax(-1) @ v))
        return self.feed.forward(x)


class ContextAttention(nn.Module):
    """The second pass's added attention, over the first pass of other sentences.

    Its keys and values are the first decoder's own, and it competes with the sentence's words so
    far for one softmax. Heads that already find an antecedent within a sentence therefore find it
    in the context too. A gate for each head starts shut, which makes the layer a no-op.
    """

    def __init__(self, heads: int) -> None:
        super().__init__()
        distance = (torch.arange(2 * SENTENCES + 1) - UNSEEN).abs().clamp(min=1)
        self.nearness = nn.Parameter(-2 * distance.log()[:, None].repeat(1, heads) / _STRIDE)
        self.gate = nn.Parameter(torch.zeros(heads, 1, 1))

    def biases(self) -> Tensor:
        """[distances, heads]."""
        is_own = torch.arange(len(self.nearness), device=self.nearness.device) == UNSEEN
        return (self.nearness * _STRIDE).masked_fill(is_own[:, None], MASKED)

    def gates(self) -> Tensor:
        return self.gate * _STRIDE

    def forward(
        self, q: Tensor, own_scores: Tensor, own: Tensor, context: list[Tensor], distances: Tensor
    ) -> Tensor:
        """Mix `own`, the self-attention's result, with the context's keys and values."""
        seen = nn.functional.embedding(distances, self.biases()).to(q.dtype)
        bias = seen.transpose(1, 2)[:, :, None]
        scores = [own_scores.logsumexp(-1, keepdim=True), q @ context[0].transpose(2, 3) + bias]
        kept, weights = torch.split(torch.cat(scores, -1).softmax(-1), [1, bias.shape[3]], -1)
        return own + self.gates().to(q.dtype) * (weights @ context[1] + (kept - 1) * own)


class DecoderBlock(nn.Module):
    def __init__(self, own: Sublayer, cross: Sublayer, feed: Feed, heads: int) -> None:
        super().__init__()
        self.own, self.cross, self.feed = own, cross, feed
        self.heads = heads
        self.context: ContextAttention | None = None

    def forward(
        self,
        x: Tensor,
        bias: Tensor,
        past: list[Tensor],
        padding: Tensor,
        memory: list[Tensor],
        context: list[Tensor],
        distances: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """Return the output, and the new keys and values as [rows, new, 2 * width]."""
        qkv = self.own.enter(x)
        q, k, v = _split_heads(qkv, 3, self.heads)
        if past:
            # Joining the scores rather than the keys spares a copy of the cache at every step.
            scores = torch.cat([q @ past[0].transpose(2, 3), q @ k.transpose(2, 3)], -1) + bias
            old, new = torch.split(scores.softmax(-1), [past[0].shape[2], k.shape[2]], -1)
            own = old @ past[1] + new @ v
        else:
            scores = q @ k.transpose(2, 3) + bias
            own = scores.softmax(-1) @ v
        if self.context and context:
            own = self.context(q, scores, own, context, distances)
        x = self.own.leave(x, _join_heads(own))

        (q,) = _split_heads(self.cross.enter(x), 1, self.heads)
        weights = (q @ memory[0].transpose(2, 3) + padding).softmax(-1)
        x = self.cross.leave(x, _join_heads(weights @ memory[1]))
        return self.feed(x), qkv[..., qkv.shape[2] // 3 :]


class Encoder(nn.Module):
    def __init__(
        self, inputs: Inputs, blocks: list[EncoderBlock], norm: nn.Module, memory: list[nn.Linear]
    ) -> None:
        """`memory` makes the keys and values of each decoder layer."""
        super().__init__()
        self.inputs, self.norm = inputs, norm
        self.blocks, self.memory = nn.ModuleList(blocks), nn.ModuleList(memory)
        self.heads = blocks[0].heads

    def forward(self, ids: Tensor, lengths: Tensor) -> list[Tensor]:
        """Padded `ids` to keys and values in turn, each [rows, heads, tokens, head width]."""
        positions = torch.arange(ids.shape[1], device=ids.device)
        x = self.inputs(ids, positions)
        bias = self.inputs.bias(positions[None], positions) + _padding(lengths, ids.shape[1], x)
        for block in self.blocks:
            x = block(x, bias)
        x = self.norm(x)
        return [part for layer in self.memory for part in _split_heads(layer(x), 2, self.heads)]


class Decoder(nn.Module):
    def __init__(
        self, inputs: Inputs, blocks: list[DecoderBlock], norm: nn.Module, output: nn.Linear
    ) -> None:
        super().__init__()
        self.inputs, self.norm, self.output = inputs, norm, output
        self.blocks = nn.ModuleList(blocks)
        self.heads = blocks[0].heads

    def forward(
        self,
        ids: Tensor,
        past_lengths: Tensor,
        source_lengths: Tensor,
        past: list[Tensor],
        memory: list[Tensor],
        context: Sequence[Tensor] = (),
        distances: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Feed `ids` [rows, new] after the first `past_lengths` tokens of each row of `past`.

        Return what `output` turns into logits, and the new tokens' keys and values as
        [rows, new, parts, heads, head width].
        """
        new = torch.arange(ids.shape[1], device=ids.device)
        positions = past_lengths[:, None] + new
        x = self.inputs(ids, positions)
        bias = self.inputs.bias(new[None], new)
        if past:
            slots = torch.arange(past[0].shape[2], device=ids.device)
            old = self.inputs.bias(positions, slots) + _padding(past_lengths, past[0].shape[2], x)
            bias = torch.cat([old, bias.expand(ids.shape[0], -1, -1, -1)], -1)
        padding = _padding(source_lengths, memory[0].shape[2], x)
        added, unread = [], list(context)
        for i, block in enumerate(self.blocks):
            pair = slice(2 * i, 2 * i + 2)
            x, cache = block(x, bias, past[pair], padding, memory[pair], unread[:2], distances)
            unread = unread[2:] if block.context else unread
            added.append(cache)
        return self.norm(x), torch.unflatten(
            torch.cat(added, -1), -1, (len(memory), self.heads, -1)
        )
