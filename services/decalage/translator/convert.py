"""Converts a translation checkpoint into the folder that the engine opens."""

import json
import shutil
from pathlib import Path

import torch
from safetensors.torch import load_file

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

    source, lengths = torch.ones(2, 7, dtype=torch.long), torch.tensor([7, 5])
    with torch.no_grad():
        memory = [part.contiguous() for part in encoder(source, lengths)]
    past = [part[:, :, :5].clone() for part in memory]
    if int8:
        quantise(encoder)
        quantise(decoder)
    rows = {0: "rows"}
    export(encoder, (source, lengths), [{**rows, 1: "source"}, rows], out / "encoder.onnx")
    export(
        decoder,
        (source[:, :3].clone(), torch.tensor([4, 2]), lengths, past, memory),
        [
            {**rows, 1: "new"},
            rows,
            rows,
            [{**rows, 2: "capacity"}] * len(past),
            [{**rows, 2: "source"}] * len(memory),
        ],
        out / "decoder.onnx",
    )


if __name__ == "__main__":
    run_converter(convert)
