"""Runs a converted graph on torch tensors, which stay on their device."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from decalage.errors import UserError

_TYPES = {torch.float32: np.float32, torch.int64: np.int64}


class BoundGraph:
    def __init__(self, path: Path, device: str) -> None:
        self._device = device
        provider = f"{device.upper()}ExecutionProvider"
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(path, options, [provider])
        self._session.disable_fallback()
        if self._session.get_providers()[0] != provider:
            raise UserError("onnxruntime-gpu could not start CUDA; its log above says why")
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        binding = self._session.io_binding()
        held = [tensor.contiguous() for tensor in inputs]
        for name, x in zip(self._inputs, held, strict=True):
            binding.bind_input(name, self._device, 0, _TYPES[x.dtype], x.shape, x.data_ptr())
        for name in self._outputs:
            binding.bind_output(name, self._device)
        binding.synchronize_inputs()
        self._session.run_with_iobinding(binding)
        return [from_dlpack(output) for output in binding.get_outputs()]
