"""Exact equality for what people save: nested containers, arrays, tensors and plain objects."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any


def same(a: Any, b: Any) -> bool:
    """NaN equals NaN, arrays must agree in type and shape, and a list equals a tuple, as after JSON."""
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return set(a) == set(b) and all(same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if _is_array(a) and _is_array(b):
        return _same_arrays(a, b)
    if _is_array(a) or _is_array(b):  # numpy stores a number as an array of no dimensions
        array, other = (a, b) if _is_array(a) else (b, a)
        return not array.shape and same(array.tolist(), other)
    if type(a) is type(b):
        if dataclasses.is_dataclass(a):
            return all(same(getattr(a, field.name), getattr(b, field.name)) for field in dataclasses.fields(a))
        if hasattr(a, "equals"):  # pandas, whose == compares cell by cell
            return bool(a.equals(b))
        if hasattr(a, "__dict__") and not isinstance(a, type) and _equal_only_to_itself(a):
            return same(vars(a), vars(b))
    return bool(a == b or (a != a and b != b))


def _equal_only_to_itself(value: Any) -> bool:
    return not any("__eq__" in vars(base) for base in type(value).__mro__[:-1])


def _is_array(value: Any) -> bool:
    return all(hasattr(value, name) for name in ("shape", "dtype", "tolist"))


def _same_arrays(a: Any, b: Any) -> bool:
    if str(a.dtype) != str(b.dtype) or tuple(a.shape) != tuple(b.shape):
        return False
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
        a, b = a.cpu().to_dense(), b.cpu().to_dense()
        return bool(((a == b) | (a.isnan() & b.isnan())).all())
    if hasattr(a, "tobytes") and hasattr(b, "tobytes") and not a.dtype.hasobject and not a.dtype.names:
        return bool(a.tobytes() == b.tobytes())
    return same(a.tolist(), b.tolist())
