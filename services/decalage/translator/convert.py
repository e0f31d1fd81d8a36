"""Converts a translation model into the folder that the engine opens."""

import shutil
from pathlib import Path
from typing import Any

import torch

from decalage.models.cache import run_converter
from decalage.models.export import export, quantise
from decalage.translator.model import layers, load
from decalage.translator.pieces import files_of, open_pieces
from decalage.translator.spec import SPEC

# An input and an output that show quantisation which channels run large.
_SOURCE = (
    "translate English to German: Good morning. Why do trains run late? In 2019 we asked Anna, "
    "and she didn't know either, so we built a small model of the whole city."
)
_TARGET = (
    "Guten Morgen. Warum haben Züge Verspätung? 2019 haben wir Anna gefragt, und sie "
    "wusste es auch nicht, donc nous avons construit un petit modèle al întregului oraş."
)
_ROWS = {0: "rows"}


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
    axes = [{**_ROWS, 1: "new"}, _ROWS, _ROWS, _caches("past", memory), _caches("source", memory)]
    states, _ = model.first(*step)
    output = torch.nn.Sequential(model.first.output)
    graphs: dict[str, tuple[torch.nn.Module, tuple[Any, ...], list[Any]]] = {
        "encoder": (model.encoder, (source, lengths), [{**_ROWS, 1: "source"}, _ROWS]),
        "first": (model.first, step, axes),
        "output": (output, (states,), axes[:1]),
    }
    if model.second and spec.context_layers:
        context = [part[:, :, :7].clone() for part in memory[: 2 * len(spec.context_layers)]]
        graphs["second"] = (
            model.second,
            (*step, context, target[:, :7] * 0),
            [*axes, _caches("context", context), {**_ROWS, 1: "context"}],
        )
    for graph, (module, example, sizes) in graphs.items():
        if isinstance(module, layers.Decoder):
            del module.output
        if int8:
            # Nine tenths of int8's error would otherwise come from the output layer's input.
            quantise(module, example, list(output) if module is output else ())
        export(module, example, sizes, out / f"{graph}.onnx")


def _caches(tokens: str, parts: list[torch.Tensor]) -> list[dict[int, str]]:
    return [{**_ROWS, 2: tokens}] * len(parts)


if __name__ == "__main__":
    run_converter(convert)
