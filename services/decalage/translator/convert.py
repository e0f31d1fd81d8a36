"""Converts a translation checkpoint into the folder that the engine opens."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer

from decalage.errors import UserError
from decalage.models.cache import run_converter
from decalage.models.export import export, quantise
from decalage.models.hub import fetch
from decalage.translator import t5
from decalage.translator.spec import SPEC


def convert(model: str, out: Path, *, int8: bool = True) -> None:
    config = json.loads(fetch(model, "config.json").read_bytes())
    if config.get("model_type") != "t5" or config.get("feed_forward_proj", "relu") != "relu":
        raise UserError(f"{model} is not an original T5 model, such as google-t5/t5-small")
    (out / SPEC).write_text(t5.describe(config).model_dump_json(), encoding="utf-8")
    shutil.copyfile(fetch(model, "tokenizer.json"), out / "tokenizer.json")
    stored = load_file(fetch(model, "model.safetensors"))
    encoder, decoder = t5.Encoder(stored, config), t5.Decoder(stored, config)

    tokenizer = Tokenizer.from_file(str(out / "tokenizer.json"))
    source, target = (torch.tensor([tokenizer.encode(text).ids] * 2) for text in t5.SAMPLE)
    lengths = torch.full([2], source.shape[1])
    with torch.no_grad():
        memory = [part.contiguous() for part in encoder(source, lengths)]
    step = (target, lengths * 0, lengths, [part[:, :, :5].clone() for part in memory], memory)
    if int8:
        quantise(encoder, (source, lengths))
        # Nine tenths of int8's error would otherwise come from this one layer's input.
        quantise(decoder, step, [decoder.output])
    rows = {0: "rows"}
    export(encoder, (source, lengths), [{**rows, 1: "source"}, rows], out / "encoder.onnx")
    export(
        decoder,
        step,
        [
            {**rows, 1: "new"},
            rows,
            rows,
            [{**rows, 2: "capacity"}] * len(memory),
            [{**rows, 2: "source"}] * len(memory),
        ],
        out / "decoder.onnx",
    )


if __name__ == "__main__":
    run_converter(convert)
