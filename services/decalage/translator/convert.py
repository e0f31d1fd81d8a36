"""Converts a translation model into the folder that the engine opens."""

import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn

from decalage.models.cache import run_converter
from decalage.models.export import Int8Linear, export, export_each, quantise
from decalage.translator import stretches
from decalage.translator.model import Model, layers, load
from decalage.translator.pieces import files_of, open_pieces
from decalage.translator.spec import SPEC, TABLES

# An input and an output that show quantisation which channels run large.
_SOURCE = (
    "translate English to German: Good morning. Why do trains run late? In 2019 we asked Anna, "
    "and she didn't know either, so we built a small model of the whole city."
)
_TARGET = (
    "Guten Morgen. Warum haben Züge Verspätung? 2019 haben wir Anna gefragt, und sie "
    "wusste es auch nicht, donc nous avons construit un petit modèle al întregului oraş."
)
_ROWS, _TOKENS = {0: "rows"}, {0: "tokens"}


@torch.no_grad()
def convert(name: str, out: Path, int8: bool) -> None:
    model = load(name)
    spec, pieces = model.spec, open_pieces(model.base)
    (out / SPEC).write_text(spec.model_dump_json(), encoding="utf-8")
    for path in files_of(model.base):
        shutil.copyfile(path, out / path.name)

    source = torch.tensor([[*ids, spec.end_token] for ids in pieces.encode([_SOURCE] * 2)])
    target = torch.tensor(
        [[spec.start_token, *ids] for ids in pieces.encode([_TARGET] * 2, is_target=True)]
    )
    lengths = torch.full([2], source.shape[1])
    memory = [part.contiguous() for part in model.encoder(source, lengths)]
    step = (target, lengths * 0, lengths, [part[:, :, :5].clone() for part in memory], memory)
    states, _ = model.first(*step)
    output = nn.Sequential(model.first.output)
    for decoder in filter(None, [model.first, model.second]):
        del decoder.output
    if int8:
        # Nine tenths of int8's error would otherwise come from the output layer's input.
        quantise(output, (states,), list(output))
        export(output, (states[0],), [_TOKENS], out / "output.onnx")
        _in_stretches(model, states[0], out)
    else:
        export(output, (states,), [{**_ROWS, 1: "new"}], out / "output.onnx")
        for name, encoder in _encoders(model).items():
            export(
                encoder, (source, lengths), [{**_ROWS, 1: "source"}, _ROWS], out / f"{name}.onnx"
            )
        _whole_decoders(model, step, out)


def _encoders(model: Model) -> dict[str, layers.Encoder]:
    named = {"encoder": model.encoder, "second_encoder": model.second_encoder}
    return {name: encoder for name, encoder in named.items() if encoder}


def _in_stretches(model: Model, x: torch.Tensor, out: Path) -> None:
    """For the CPU, which does the attentions itself."""
    save_file(stretches.tables(model), out / TABLES)
    for feed in (each for each in model.modules() if isinstance(each, layers.Feed)):
        if isinstance(feed.activation, nn.ReLU) and isinstance(feed.out, nn.Linear):
            feed.out, feed.activation = Int8Linear(feed.out, rectifies=True), nn.Identity()
    stacks: dict[str, layers.Encoder | layers.Decoder] = {**_encoders(model), "first": model.first}
    if model.second and model.spec.context_layers:
        stacks["second"] = model.second
    mixed = torch.zeros(len(x), model.spec.heads * model.spec.head_width)
    starts, others = dict[Path, nn.Module](), dict[Path, nn.Module]()
    for name, stack in stacks.items():
        quantise(stack)
        for at, stretch in enumerate(stretches.cut(stack)):
            (others if at else starts)[out / f"{name}-{at:03}.onnx"] = stretch
    export_each(starts, (torch.arange(len(x)), torch.arange(len(x))), [_TOKENS] * 2)
    export_each(others, (x, mixed), [_TOKENS] * 2)


def _whole_decoders(model: Model, step: tuple[Any, ...], out: Path) -> None:
    """For onnxruntime-gpu."""
    target, *_, memory = step
    axes = [{**_ROWS, 1: "new"}, _ROWS, _ROWS, _caches("past", memory), _caches("source", memory)]
    export(model.first, step, axes, out / "first.onnx")
    if model.second and (depth := len(model.spec.context_layers)):
        context = [part[:, :, :7].clone() for part in memory[: 2 * depth]]
        axes += [_caches("context", context), {**_ROWS, 1: "context"}]
        export(model.second, (*step, context, target[:, :7] * 0), axes, out / "second.onnx")


def _caches(tokens: str, parts: list[torch.Tensor]) -> list[dict[int, str]]:
    return [{**_ROWS, 2: tokens}] * len(parts)


if __name__ == "__main__":
    run_converter(convert)
