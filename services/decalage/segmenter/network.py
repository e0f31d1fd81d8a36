"""The tagger in torch: a RoBERTa encoder (Liu et al. 2019) with a head for marks and case."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from decalage.errors import UserError
from decalage.models.hub import fetch
from decalage.segmenter.labels import Case, Mark

# RoBERTa's position table starts after its padding index.
FIRST_POSITION = 2


class Packing(NamedTuple):
    """Where the tokens of several spans, laid end to end, stand in a padded batch."""

    table: Tensor
    """[spans, tokens]: each one's place in the line."""
    mask: Tensor
    """[spans, 1, 1, tokens]: zero, or very low for padding."""
    cells: Tensor
    positions: Tensor
    """[1, places]: each one's cell in the flattened table, and its column."""


class Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int, epsilon: float) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.mix_norm = nn.LayerNorm(width, epsilon)
        self.up = nn.Linear(width, inner)
        self.down = nn.Linear(inner, width)
        self.down_norm = nn.LayerNorm(width, epsilon)

    def forward(self, x: Tensor, packing: Packing | None) -> Tensor:
        qkv = self.qkv(x)
        qkv = functional.embedding(packing.table, qkv[0]) if packing else qkv
        # 3 x [batch, heads, tokens, head width]
        q, k, v = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in qkv.chunk(3, dim=-1)
        )
        scores = q @ k.transpose(2, 3) * q.shape[-1] ** -0.5
        scores = scores + packing.mask if packing else scores
        mixed = (scores.softmax(-1) @ v).transpose(1, 2).flatten(2)
        mixed = functional.embedding(packing.cells, mixed.flatten(0, 1)) if packing else mixed
        x = self.mix_norm(x + self.mix(mixed))
        out: Tensor = self.down_norm(x + self.down(functional.gelu(self.up(x))))
        return out


class Tagger(nn.Module):
    """Token ids [batch, tokens] in; mark logits, then case logits, for every token out.

    Rows of a batch have the same length, or else there is one row and a `Packing`.
    """

    def __init__(self, base: str) -> None:
        """Load `base`, a hub name or a folder, under an untrained head."""
        super().__init__()
        config = json.loads(fetch(base, "config.json").read_bytes())
        if config.get("model_type") not in ("roberta", "xlm-roberta"):
            raise UserError(f"{base} is not a RoBERTa or XLM-RoBERTa model")
        width, epsilon = config["hidden_size"], config["layer_norm_eps"]
        with torch.device("meta"):
            self.words = nn.Embedding(config["vocab_size"], width)
            self.positions = nn.Embedding(config["max_position_embeddings"], width)
            self.norm = nn.LayerNorm(width, epsilon)
            self.layers = nn.ModuleList(
                Layer(width, config["num_attention_heads"], config["intermediate_size"], epsilon)
                for _ in range(config["num_hidden_layers"])
            )
        stored = load_file(fetch(base, "model.safetensors"))
        self.load_state_dict(_rename(stored, len(self.layers)), assign=True)
        self.head = nn.Linear(width, len(Mark) + len(Case))

    def encode(self, ids: Tensor, packing: Packing | None = None) -> Tensor:
        positions = torch.arange(ids.shape[1], device=ids.device)
        positions = packing.positions if packing else positions
        x: Tensor = self.norm(self.words(ids) + self.positions(positions + FIRST_POSITION))
        for layer in self.layers:
            x = layer(x, packing)
        return x

    def forward(self, ids: Tensor, packing: Sequence[Tensor] = ()) -> Tensor:
        logits: Tensor = self.head(self.encode(ids, Packing(*packing) if packing else None).float())
        return logits


def _rename(stored: dict[str, Tensor], layers: int) -> dict[str, Tensor]:
    """Map a hub checkpoint onto `Tagger`, joining the three attention projections."""
    stored = {name.removeprefix("roberta."): tensor for name, tensor in stored.items()}
    state = {
        "words.weight": stored["embeddings.word_embeddings.weight"],
        "positions.weight": stored["embeddings.position_embeddings.weight"]
        + stored["embeddings.token_type_embeddings.weight"][0],
    }
    names = {
        "qkv": [f"attention.self.{part}" for part in ("query", "key", "value")],
        "mix": ["attention.output.dense"],
        "mix_norm": ["attention.output.LayerNorm"],
        "up": ["intermediate.dense"],
        "down": ["output.dense"],
        "down_norm": ["output.LayerNorm"],
    }
    for kind in ("weight", "bias"):
        state[f"norm.{kind}"] = stored[f"embeddings.LayerNorm.{kind}"]
        for i in range(layers):
            for ours, theirs in names.items():
                parts = [stored[f"encoder.layer.{i}.{name}.{kind}"] for name in theirs]
                state[f"layers.{i}.{ours}.{kind}"] = torch.cat(parts)
    return state
