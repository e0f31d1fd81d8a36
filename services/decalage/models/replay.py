"""Runs a torch function as CUDA graphs, which launch hundreds of small kernels at once."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

Shape = tuple[int, ...]
Function = Callable[..., Sequence[Tensor]]


class Replayed:
    """A graph has fixed shapes, so the caller names the shapes to which inputs are padded."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._inputs: dict[tuple[int, Shape], Tensor] = {}
        self._graphs: dict[tuple[Shape, ...], Callable[[], Sequence[Tensor]]] = {}
        self._pool = torch.cuda.graph_pool_handle() if torch.cuda.is_available() else None

    @torch.no_grad()
    def __call__(self, inputs: Sequence[Tensor], shapes: Sequence[Shape]) -> Sequence[Tensor]:
        """The padding holds whatever came before. The outputs last until the next call."""
        padded = []
        for key, tensor in zip(enumerate(shapes), inputs, strict=True):
            if key not in self._inputs:
                self._inputs[key] = tensor.new_zeros(key[1])
            padded.append(self._inputs[key])
            padded[-1][tuple(map(slice, tensor.shape))] = tensor
        if tuple(shapes) not in self._graphs:
            self._graphs[tuple(shapes)] = self._capture(padded)
        return self._graphs[tuple(shapes)]()

    def _capture(self, inputs: list[Tensor]) -> Callable[[], Sequence[Tensor]]:
        if not inputs[0].is_cuda:
            return lambda: self._function(*inputs)
        self._function(*inputs)  # libraries set themselves up on first use, which no graph can hold
        graph, stream = torch.cuda.CUDAGraph(), _stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            outputs = self._function(*inputs)
            graph.capture_end()
        torch.cuda.current_stream().wait_stream(stream)

        def replay() -> Sequence[Tensor]:
            graph.replay()
            return outputs

        return replay


@cache
def _stream() -> torch.cuda.Stream:
    """The default stream cannot be captured. Matrix products need a workspace on this one."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    with torch.cuda.stream(stream):
        one = torch.ones(8, 8, device="cuda", dtype=torch.bfloat16)
        torch.addmm(one[0], one, one @ one)
    return stream
