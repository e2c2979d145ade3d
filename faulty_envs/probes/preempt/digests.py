"""Short fingerprints of tensors. None keeps a copy, and a large tensor is only sampled."""

from __future__ import annotations

import sys
import zlib
from collections import defaultdict
from typing import Any

_MOST_ELEMENTS = 16384


def of_tensor(tensor: Any) -> str | None:
    """As in `64x4:1a2b3c4d`. None for one that cannot be read, such as a lazy or a meta tensor."""
    try:
        flat = tensor.detach().reshape(-1)
        if flat.numel() > _MOST_ELEMENTS:
            flat = flat[:: flat.numel() // _MOST_ELEMENTS | 1]  # an odd stride visits every column
        raw = flat.cpu().contiguous().view(sys.modules["torch"].uint8).numpy()
        return f"{shape_of(tensor)}:{zlib.crc32(raw):08x}"
    except (RuntimeError, TypeError, ValueError):
        return None


def shape_of(tensor: Any) -> str:
    return "x".join(map(str, tensor.shape))


def parameters(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def of_state(optimizer: Any) -> dict[str, str]:
    """One for each key, such as `exp_avg`, over all the parameters."""
    parts = defaultdict(list)
    for weight in parameters(optimizer):
        for key, value in optimizer.state.get(weight, {}).items():
            if value is not None:
                parts[str(key)].append(_of_value(value))
    return {key: f"{zlib.crc32(ascii(values).encode()):08x}" for key, values in parts.items()}


def kind_of(optimizer: Any) -> str:
    """What stays the same from one life to the next: its class, and its parameters' shapes."""
    shapes = ascii([shape_of(weight) for weight in parameters(optimizer)])
    return f"{type(optimizer).__name__}:{zlib.crc32(shapes.encode()):08x}"


def _of_value(value: Any) -> Any:
    if isinstance(value, sys.modules["torch"].Tensor):
        # A step count may be saved as a number, and come back as a tensor.
        return float(value) if value.ndim == 0 and not value.is_complex() else of_tensor(value)
    if isinstance(value, (list, tuple)):
        return [_of_value(item) for item in value]
    return float(value) if isinstance(value, (int, float)) else None
