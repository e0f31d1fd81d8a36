"""The tagger on a GPU."""

from collections.abc import Callable
from pathlib import Path

import torch

from decalage.models.bound import BoundGraph
from decalage.models.replay import Replayed
from decalage.models.runtime import Floats, Ints
from decalage.segmenter.convert import load


def replayed(folder: Path, device: str) -> Callable[[Ints], list[Floats]]:
    """In torch and bfloat16, with a CUDA graph for each length."""
    model = load(folder).to(device, torch.bfloat16)
    model.head.float()
    graphs = Replayed(lambda ids: [model(ids)])
    return lambda ids: [
        graphs([torch.from_numpy(ids).to(device)], [ids.shape])[0].numpy(force=True)
    ]


def bound(path: Path, device: str) -> Callable[[Ints], list[Floats]]:
    """On onnxruntime-gpu."""
    graph = BoundGraph(path, device)
    return lambda ids: [graph(torch.from_numpy(ids).to(device))[0].numpy(force=True)]
