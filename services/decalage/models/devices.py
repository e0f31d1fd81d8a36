"""Decides where models run."""

import ctypes
from typing import Literal

from decalage.errors import UserError

Runtime = Literal["cpu", "onnx-cuda", "torch-cuda"]


def _has_driver() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def has_cuda(device: str) -> bool:
    """Whether to use a GPU, given `auto`, `cpu` or `cuda`."""
    # Without NVIDIA's driver there is no need to import torch, which takes seconds.
    if device == "cpu" or (device == "auto" and not _has_driver()):
        return False
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("CUDA was asked for, and there is no usable GPU; try --device cpu")
    return torch.cuda.is_available()


def runtime_for(device: str) -> Runtime:
    """On a GPU, onnxruntime-gpu serves if it is installed, and torch if not."""
    if not has_cuda(device):
        return "cpu"
    import onnxruntime

    is_gpu_build = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    return "onnx-cuda" if is_gpu_build else "torch-cuda"
