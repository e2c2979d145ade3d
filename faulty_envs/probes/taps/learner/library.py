"""The script's own torch. The tap never imports it, since the script may have none."""

from __future__ import annotations

import sys
from typing import Any


class _Torch:
    def __getattr__(self, name: str) -> Any:
        value = getattr(sys.modules["torch"], name)
        setattr(self, name, value)  # the next look-up is then a quick one
        return value


torch: Any = _Torch()


def is_capturing() -> bool:
    """The script is recording a CUDA graph. No kernel runs now, and to read a tensor is an error."""
    cuda = torch.cuda
    return bool(cuda.is_initialized() and cuda.is_current_stream_capturing())


def is_compiling() -> bool:
    return bool(getattr(getattr(torch, "compiler", None), "is_compiling", bool)())  # since torch 2.3


def is_in_backward() -> bool:
    """Layers run here only to recompute what a checkpoint dropped. On a GPU, this is not the script's thread."""
    return bool(torch._C._current_graph_task_id() != -1)
