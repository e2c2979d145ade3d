"""What an env gives: NumPy arrays or torch tensors, on any device, alone or nested in dicts and tuples.

Only `on_host` and `indices` wait for a device.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from faulty_envs.probes.taps.learner.library import is_capturing, torch


def is_tensor(value: Any) -> bool:
    return hasattr(value, "new_tensor") and not isinstance(value, Mapping)


def leaves(nested: Any) -> Iterator[Any]:
    if isinstance(nested, (Mapping, tuple)):
        for part in nested.values() if isinstance(nested, Mapping) else nested:
            yield from leaves(part)
    elif hasattr(nested, "shape"):
        yield nested


def mapped(change: Callable[[Any], Any], nested: Any) -> Any:
    """A copy of the same types, with each array changed."""
    if isinstance(nested, Mapping):
        changed = nested.copy()  # type: ignore[attr-defined]
        for key, part in nested.items():
            changed[key] = mapped(change, part)
        return changed
    if isinstance(nested, tuple):
        return tuple(mapped(change, part) for part in nested)
    return change(nested) if hasattr(nested, "shape") else nested


def copy_of(array: Any) -> Any:
    """On its own device. An env may write its next step into the same memory."""
    return array.detach().clone() if is_tensor(array) else array.copy()


def on_host(array: Any) -> Any:
    """As NumPy's. Never a view of the script's tensor, since torch could then no longer resize that."""
    if not is_tensor(array):
        return sys.modules["numpy"].asarray(array)
    own = array.detach().to("cpu", copy=True)
    return (own.float() if own.is_floating_point() and own.element_size() < 4 else own).numpy()


def indices(chosen: Any, rows: int) -> Any:
    """On the host, the rows that a mask or indices choose. None chooses all."""
    every = sys.modules["numpy"].arange(rows)
    return every if chosen is None else every[on_host(chosen)]


def like(example: Any, values: Any) -> Any:
    """NumPy's `values` in the type of `example`, and on its device. A NaN needs floats, whatever the example has."""
    needs_floats = values.dtype.kind == "f" and not holds_floats(example)
    if is_tensor(example):
        return torch.tensor(values, dtype=torch.float32 if needs_floats else example.dtype, device=example.device)
    return values if needs_floats else values.astype(example.dtype)


def holds_floats(array: Any) -> bool:
    return bool(array.is_floating_point() if is_tensor(array) else array.dtype.kind == "f")


def sums(nested: Any) -> list[Any]:
    """One number for each array of floats, on its device. It is finite only if all of them are."""
    totals = []
    for array in leaves(nested):
        if not holds_floats(array):
            continue
        if is_tensor(array):
            # Short floats would overflow. MPS has no float64.
            totals.append((array if array.element_size() >= 4 else array.float()).detach().sum())
        else:
            with sys.modules["numpy"].errstate(invalid="ignore", over="ignore"):
                totals.append(array.sum(dtype=None if array.dtype.itemsize >= 4 else "float32"))
    return totals


def is_only_traced() -> bool:
    """The script is capturing a CUDA graph, or compiling. The tensors hold no data yet, and to read one is an error."""
    return hasattr(sys.modules.get("torch"), "compiler") and (torch.compiler.is_compiling() or is_capturing())
