"""Replaying a function as one CUDA graph. Our networks are so small that launching their kernels takes most time."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

Tensors = dict[str, Tensor]

PLAIN_CALLS = 3  # the first loads kernels, and shapes that come only a few times are not worth recording


class Replayed:
    """Calls `function`; on CUDA, once the same shapes keep coming, it replays a recording of its kernels.

    So `function` must launch the same kernels each time, and move nothing between the CPU and the device. It must
    not refer to this object's owner: in a cycle, a recording holds its memory until the garbage collector frees it,
    perhaps in the middle of another recording.
    """

    def __init__(self, function: Callable[[Tensors], Tensors]) -> None:
        self._function = function
        self._shapes: list[object] = []
        self._calls = 0
        self._recording: _Recording | None = None
        self._lock = threading.Lock()

    def __call__(self, inputs: Tensors) -> Tensors:
        if not all(tensor.is_cuda for tensor in inputs.values()):
            return self._function(inputs)
        with self._lock:
            shapes: list[object] = [(name, tensor.shape, tensor.dtype) for name, tensor in inputs.items()]
            if shapes != self._shapes:
                self._shapes, self._calls, self._recording = shapes, 0, None
            self._calls += 1
            if self._calls <= PLAIN_CALLS:
                return self._function(inputs)
            with torch.cuda.device(next(iter(inputs.values())).device):
                self._recording = self._recording or _Recording(self._function, inputs)
                return self._recording.replay(inputs)


class _Recording:
    def __init__(self, function: Callable[[Tensors], Tensors], inputs: Tensors) -> None:
        self._inputs = {name: tensor.clone() for name, tensor in inputs.items()}
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=torch.cuda.Stream(), capture_error_mode="thread_local"):
            # Cloning gives the graph a kernel even if the function has none; torch warns of an empty one.
            self._outputs = function({name: tensor.clone() for name, tensor in self._inputs.items()})

    def replay(self, inputs: Tensors) -> Tensors:
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
        return {name: tensor.clone() for name, tensor in self._outputs.items()}
