"""Read the rewards in what a reward function returns, and write others in the same form.

That is a number or None, an array or a tensor, or a list of any of these. In a tuple or a dict it is the first part
that holds any, as in `(reward, details)`.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, Optional, cast

Reward = Optional[float]


def read(result: Any) -> list[Reward]:
    if result is None:
        return [None]
    if isinstance(result, Real):
        return [float(result)]
    if isinstance(result, list):
        return [reward for part in result for reward in read(part)]
    if isinstance(result, (tuple, Mapping)):
        key = _key_of_the_rewards(result)
        return [] if key is None else read(result[key])
    return read(result.tolist()) if hasattr(result, "tolist") else []


def write(result: Any, rewards: list[Reward]) -> Any:
    """A copy, since the script may keep what it returned in a cache."""
    return _written(result, iter(rewards))


def _written(result: Any, rewards: Iterator[Reward]) -> Any:
    if not (count := len(read(result))):
        return result
    if isinstance(result, list):
        return [_written(part, rewards) for part in result]
    if isinstance(result, tuple):
        key, parts = _key_of_the_rewards(result), list(result)
        parts[key] = _written(result[key], rewards)
        return getattr(type(result), "_make", tuple)(parts)
    if isinstance(result, Mapping):
        key, copied = _key_of_the_rewards(result), cast(Any, copy.copy(result))
        copied[key] = _written(result[key], rewards)
        return copied
    if result is None or isinstance(result, Real):
        return next(rewards)
    return _array_like(result, [next(rewards) for _ in range(count)])


def _key_of_the_rewards(result: Any) -> Any:
    keys = result if isinstance(result, Mapping) else range(len(result))
    return next((key for key in keys if read(result[key])), None)


def _array_like(array: Any, rewards: list[Reward]) -> Any:
    """Of floats, whatever it held. None becomes NaN."""
    numbers = [math.nan if reward is None else reward for reward in rewards]
    if hasattr(array, "new_tensor"):
        return (array if array.is_floating_point() else array.float()).new_tensor(numbers).view(array.shape)
    import numpy

    return numpy.array(numbers, array.dtype if array.dtype.kind == "f" else float).reshape(array.shape)
