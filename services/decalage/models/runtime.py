"""Opens a converted graph on ONNX Runtime."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]


@cache
def _share_memory() -> None:
    """With an arena for each graph, every one would begin on memory that is in no cache."""
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


class Graph:
    def __init__(self, path: Path, threads: int) -> None:
        _share_memory()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.add_session_config_entry("session.use_env_allocators", "1")
        # Idle threads would spin on the cores that the other services need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Every call has other shapes, so a plan for each would only pile up.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(
            path,
            options,
            ["CPUExecutionProvider"],
            # That fused kernel is several times slower than the two that it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._inputs = [node.name for node in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        outputs: list[Floats] = self._session.run(
            None, dict(zip(self._inputs, inputs, strict=True))
        )
        return outputs
