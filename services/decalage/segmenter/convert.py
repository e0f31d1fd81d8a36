"""Merges a punctuator's delta into its base and exports the result."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file

from decalage.models.cache import run_converter
from decalage.models.delta import merge
from decalage.models.export import export, quantise
from decalage.models.hub import fetch
from decalage.segmenter.folder import DELTA, Manifest
from decalage.segmenter.network import Tagger
from decalage.segmenter.tokens import WordTokenizer

# Shows quantisation which channels run large. Any ordinary speech would do.
_SAMPLE = (
    "good morning everyone so why do trains run late well in 2019 we asked NASA and they "
    "didn't know either das ist eine gute frage aber wir haben keine antwort "
    "我 们 不 知 道 thank you"
)


def load(folder: Path) -> Tagger:
    model = Tagger(Manifest.read(folder).base)
    merge(model, load_file(fetch(str(folder), DELTA)))
    return model.eval()


def convert(folder: str, out: Path, int8: bool) -> None:
    model = load(Path(folder))
    tokenizer = fetch(Manifest.read(Path(folder)).base, "tokenizer.json")
    shutil.copyfile(tokenizer, out / "tokenizer.json")
    ids = torch.tensor([WordTokenizer(tokenizer).encode(_SAMPLE.lower().split())[0]])
    after_norms = [m for name, m in model.named_modules() if name.endswith(("qkv", "up", "head"))]
    if int8:
        quantise(model, (ids,), after_norms)
    export(model, (ids,), [{1: "tokens"}], out / "tagger.onnx")


if __name__ == "__main__":
    run_converter(convert)
