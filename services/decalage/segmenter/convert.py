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
    if not int8:
        export(model, (ids,), [{1: "tokens"}], out / "tagger.onnx")
        return
    quantise(model, (ids,), after_norms)
    packing = [
        torch.arange(10).view(2, 5),
        torch.zeros(2, 1, 1, 5),
        *(torch.arange(9)[None] % n for n in (9, 5)),
    ]
    axes = [{0: "spans", 1: "longest"}, {0: "spans", 3: "longest"}, *[{1: "tokens"}] * 2]
    export(model, (ids[:, :9], packing), [{1: "tokens"}, axes], out / "tagger.onnx")


if __name__ == "__main__":
    run_converter(convert)
