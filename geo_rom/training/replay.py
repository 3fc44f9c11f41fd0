"""Replaying a step on a GPU as a CUDA graph, which spares launching its kernels one by one."""

import gc
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_CALLS = 3


class Replay:
    """Calls `work` a few times, as capture requires, and from then on replays its kernels.

    `work` must keep to the same tensors and Python values, and never read a tensor on the host.
    """

    def __init__(self, work: Callable[[], Tensor], device: torch.device) -> None:
        self._work, self._device = work, device
        self._stream, self._graph = torch.cuda.Stream(device), torch.cuda.CUDAGraph()
        self._calls = 0

    def __call__(self) -> Tensor:
        """Do the work once, and return its result."""
        self._calls += 1
        with torch.cuda.device(self._device):
            if self._calls <= _WARM_UP_CALLS:
                self._stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self._stream):
                    self._result = self._work()
                torch.cuda.current_stream().wait_stream(self._stream)
            else:
                if self._calls == _WARM_UP_CALLS + 1:
                    gc.collect()  # Freeing an earlier graph in the middle would spoil the capture.
                    # Capture records the kernels and runs none.
                    with torch.cuda.graph(self._graph, stream=self._stream):
                        self._result = self._work()
                self._graph.replay()
            return self._result.clone()
