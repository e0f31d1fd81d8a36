"""T5 (Raffel et al. 2020) in torch, shaped for the engine. All of T5's particulars are here."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from decalage.translator.spec import MAX_TOKENS, Spec

MASKED = -1e9

# An input and an output that show quantisation which channels run large.
SAMPLE = (
    "translate English to German: Good morning. Why do trains run late? In 2019 we asked Anna, "
    "and she didn't know either, so we built a small model of the whole city.",
    "<pad> Guten Morgen. Warum haben Züge Verspätung? 2019 haben wir Anna gefragt, und sie "
    "wusste es auch nicht, donc nous avons construit un petit modèle al întregului oraş.",
)

# T5's vocabulary lacks a few letters of its own target languages, and it writes <unk> for them.
REPAIRS = {
    "de": [(r"<unk>(?=l|ff|fen|ko|rt|s[et]|d[ei])", "Ö"), (r"<unk>(?=[a-zß]{2})", "Ä")],
    "fr": [
        (r"(?<=No)<unk>(?=l)", "ë"),
        (r"(?<=\w[aou])<unk>", "ï"),
        (r"<unk>(?=u|il|sop|st)", "œ"),
        (r"(?<!\w)<unk>(?=a\b)", "Ç"),
        (r"(?<!\w)<unk>(?=tre|tes)", "Ê"),
        (r"(?<!\S)<unk>(?= \w)", "À"),
    ],
}


def describe(config: dict[str, Any]) -> Spec:
    """Read the language pairs and their task prefixes from a checkpoint's configuration."""
    prefixes: dict[str, dict[str, str]] = {}
    for task, settings in config.get("task_specific_params", {}).items():
        if task.startswith("translation_"):
            source, target = task.removeprefix("translation_").split("_to_")
            prefixes.setdefault(source, {})[target] = settings["prefix"]
    return Spec(
        prefixes=prefixes,
        start_token=config["decoder_start_token_id"],
        end_token=config["eos_token_id"],
        repairs=REPAIRS,
    )


def _linear(*weights: Tensor) -> nn.Linear:
    """One layer that computes several projections of the same input."""
    weight = torch.cat(weights)
    layer = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    layer.weight = nn.Parameter(weight)
    return layer


def _embedding(weight: Tensor) -> nn.Embedding:
    return nn.Embedding(weight.shape[0], weight.shape[1], _weight=weight)


def _norm(weight: Tensor, config: dict[str, Any]) -> nn.RMSNorm:
    norm = nn.RMSNorm(len(weight), config["layer_norm_epsilon"])
    norm.weight = nn.Parameter(weight)
    return norm


def _split_heads(x: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """[rows, tokens, parts * width] to `parts` of [rows, heads, tokens, head width]."""
    return torch.unflatten(x, -1, (parts * heads, -1)).transpose(1, 2).chunk(parts, dim=1)


def _join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _padding(lengths: Tensor, size: int) -> Tensor:
    """[rows, 1, 1, size]: zero up to each row's length, masked after it."""
    beyond = torch.arange(size, device=lengths.device) >= lengths[:, None]
    return (beyond * MASKED)[:, None, None]


class PositionBias(nn.Module):
    """T5's bucketed attention bias, tabulated for every distance."""

    def __init__(self, weight: Tensor, config: dict[str, Any], *, causal: bool) -> None:
        super().__init__()
        ahead = torch.arange(-MAX_TOKENS, MAX_TOKENS + 1)  # key position minus query position
        buckets = len(weight) if causal else len(weight) // 2
        exact, distance = buckets // 2, ahead.abs()
        reach = math.log(config.get("relative_attention_max_distance", 128) / exact)
        far = exact + (torch.log(distance.clamp(min=1) / exact) / reach * (buckets - exact)).long()
        bucket = torch.where(distance < exact, distance, far.clamp(max=buckets - 1))
        if causal:
            self.table = nn.Buffer(weight[bucket].masked_fill(ahead[:, None] > 0, MASKED))
        else:
            self.table = nn.Buffer(weight[bucket + buckets * (ahead > 0)])

    def forward(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Positions [rows, queries] and [keys] to [rows, heads, queries, keys]."""
        index = (keys - queries[:, :, None]).clamp(-MAX_TOKENS, MAX_TOKENS) + MAX_TOKENS
        return nn.functional.embedding(index, self.table).permute(0, 3, 1, 2)


class Block(nn.Module):
    """What encoder and decoder layers share: self-attention's weights and the feed-forward step."""

    def __init__(self, stored: dict[str, Tensor], at: str, last: int, config: dict[str, Any]):
        super().__init__()
        self.heads: int = config["num_heads"]
        self.norm = _norm(stored[f"{at}.0.layer_norm.weight"], config)
        self.qkv = _linear(*(stored[f"{at}.0.SelfAttention.{x}.weight"] for x in "qkv"))
        self.mix = _linear(stored[f"{at}.0.SelfAttention.o.weight"])
        self.feed = nn.Sequential(
            _norm(stored[f"{at}.{last}.layer_norm.weight"], config),
            _linear(stored[f"{at}.{last}.DenseReluDense.wi.weight"]),
            nn.ReLU(),
            _linear(stored[f"{at}.{last}.DenseReluDense.wo.weight"]),
        )


class EncoderBlock(Block):
    def __init__(self, stored: dict[str, Tensor], index: int, config: dict[str, Any]) -> None:
        super().__init__(stored, f"encoder.block.{index}.layer", 1, config)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        q, k, v = _split_heads(self.qkv(self.norm(x)), 3, self.heads)
        x = x + self.mix(_join_heads((q @ k.transpose(2, 3) + bias).softmax(-1) @ v))
        out: Tensor = x + self.feed(x)
        return out


class DecoderBlock(Block):
    def __init__(self, stored: dict[str, Tensor], index: int, config: dict[str, Any]) -> None:
        at = f"decoder.block.{index}.layer"
        super().__init__(stored, at, 2, config)
        self.cross_norm = _norm(stored[f"{at}.1.layer_norm.weight"], config)
        self.cross_q = _linear(stored[f"{at}.1.EncDecAttention.q.weight"])
        self.cross_mix = _linear(stored[f"{at}.1.EncDecAttention.o.weight"])

    def forward(
        self, x: Tensor, bias: Tensor, past: list[Tensor], padding: Tensor, memory: list[Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        q, k, v = _split_heads(self.qkv(self.norm(x)), 3, self.heads)
        # Joining the scores rather than the keys spares a copy of the cache at every step.
        scores = torch.cat([q @ past[0].transpose(2, 3), q @ k.transpose(2, 3)], -1)
        old, new = torch.split((scores + bias).softmax(-1), [past[0].shape[2], k.shape[2]], -1)
        x = x + self.mix(_join_heads(old @ past[1] + new @ v))

        (q,) = _split_heads(self.cross_q(self.cross_norm(x)), 1, self.heads)
        weights = (q @ memory[0].transpose(2, 3) + padding).softmax(-1)
        x = x + self.cross_mix(_join_heads(weights @ memory[1]))
        return x + self.feed(x), k, v


def _decoder_layers(config: dict[str, Any]) -> range:
    return range(config.get("num_decoder_layers") or config["num_layers"])


class Encoder(nn.Module):
    """Implements `Network.encode`."""

    def __init__(self, stored: dict[str, Tensor], config: dict[str, Any]) -> None:
        super().__init__()
        self.heads: int = config["num_heads"]
        self.words = _embedding(stored["shared.weight"])
        table = stored["encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        self.bias = PositionBias(table, config, causal=False)
        self.blocks = nn.ModuleList(
            EncoderBlock(stored, i, config) for i in range(config["num_layers"])
        )
        self.norm = _norm(stored["encoder.final_layer_norm.weight"], config)
        names = [
            f"decoder.block.{i}.layer.1.EncDecAttention.{x}.weight"
            for i in _decoder_layers(config)
            for x in "kv"
        ]
        self.parts = len(names)
        self.memory = _linear(*(stored[name] for name in names))

    def forward(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, ...]:
        positions = torch.arange(ids.shape[1], device=ids.device)
        bias = self.bias(positions[None], positions) + _padding(lengths, ids.shape[1])
        x = self.words(ids)
        for block in self.blocks:
            x = block(x, bias)
        return _split_heads(self.memory(self.norm(x)), self.parts, self.heads)


class Decoder(nn.Module):
    """Implements `Network.step`."""

    def __init__(self, stored: dict[str, Tensor], config: dict[str, Any]) -> None:
        super().__init__()
        self.words = _embedding(stored["shared.weight"])
        table = stored["decoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        self.bias = PositionBias(table, config, causal=True)
        self.blocks = nn.ModuleList(
            DecoderBlock(stored, i, config) for i in _decoder_layers(config)
        )
        self.norm = _norm(stored["decoder.final_layer_norm.weight"], config)
        self.output = _linear(stored["shared.weight"] * config["d_model"] ** -0.5)

    def forward(
        self,
        ids: Tensor,
        past_lengths: Tensor,
        source_lengths: Tensor,
        past: list[Tensor],
        memory: list[Tensor],
    ) -> tuple[Tensor, ...]:
        capacity = past[0].shape[2]
        new = torch.arange(ids.shape[1], device=ids.device)
        slots = torch.arange(capacity, device=ids.device)
        to_past = self.bias(past_lengths[:, None] + new, slots) + _padding(past_lengths, capacity)
        to_new = self.bias(new[None], new).expand(ids.shape[0], -1, -1, -1)
        bias = torch.cat([to_past, to_new], -1)
        padding = _padding(source_lengths, memory[0].shape[2])
        x = self.words(ids)
        added = []
        for i, block in enumerate(self.blocks):
            pair = slice(2 * i, 2 * i + 2)
            x, k, v = block(x, bias, past[pair], padding, memory[pair])
            added += [k, v]
        return self.output(self.norm(x)), *added
