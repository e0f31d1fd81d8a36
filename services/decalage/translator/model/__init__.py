"""The translation model in torch: one encoder, and a decoder for each pass."""

import copy
import json
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from decalage.errors import UserError
from decalage.models import delta
from decalage.models.hub import fetch, fetch_weights
from decalage.translator.folder import DELTA, Manifest
from decalage.translator.model import layers, marian, t5

_FAMILIES = {"t5": t5, "marian": marian}


class Model(nn.Module):
    def __init__(self, base: str) -> None:
        """Load `base`, a hub name or a folder, with one pass."""
        super().__init__()
        config = json.loads(fetch(base, "config.json").read_bytes())
        if not (family := _FAMILIES.get(config.get("model_type"))):
            raise UserError(f"{base} is neither a T5 nor a Marian (OPUS-MT) model")
        self.base = base
        self.spec = family.describe(base, config)
        stored = {name: weight.float() for name, weight in load_file(fetch_weights(base)).items()}
        self.encoder: layers.Encoder
        self.first: layers.Decoder
        self.encoder, self.first = family.build(stored, config)
        self.second: layers.Decoder | None = None
        self.second_encoder: layers.Encoder | None = None

    def add_second_pass(self, manifest: Manifest) -> None:
        """The second decoder starts out with the first one's own tensors, not with copies."""
        self.spec.context, self.spec.context_layers = manifest.context, manifest.context_layers
        if manifest.context in ("translation", "none"):
            self.second = copy.deepcopy(self.first, {id(p): p for p in self.first.parameters()})
            for i in manifest.context_layers:
                self.second.blocks[i].context = layers.ContextAttention(self.first.heads)


def load(model: str) -> Model:
    """Open a base model, or a trained translator with its delta folded in."""
    if not (manifest := Manifest.find(model)):
        return Model(model)
    loaded = Model(manifest.base)
    stored = load_file(Path(model, DELTA))
    later = {name: tensor for name, tensor in stored.items() if name.startswith("second.")}
    delta.merge(loaded, {name: tensor for name, tensor in stored.items() if name not in later})
    loaded.add_second_pass(manifest)
    if loaded.second:
        loaded.second.blocks = copy.deepcopy(loaded.second.blocks)
        delta.merge(loaded, delta.scaled(later, manifest.second_share))
    if loaded.second and manifest.second_share < 1:
        # Sentences' beginnings need all of the training, so the first pass keeps its own encoder.
        loaded.second_encoder = copy.deepcopy(loaded.encoder)
        for own, name in ((loaded.second_encoder, "encoder."), (loaded.second, "first.")):
            shared = {n.removeprefix(name): x for n, x in stored.items() if n.startswith(name)}
            delta.merge(own, delta.scaled(shared, manifest.second_share - 1))
    spec = loaded.spec
    spec.prefixes = {s: {t: spec.prefixes[s][t] for t in to} for s, to in manifest.pairs.items()}
    spec.reads_open_sentences = True
    return loaded
