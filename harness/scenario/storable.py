"""A run stores its job as JSON, so what JSON would lose or change is refused before it gets into one."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from faulty_envs.errors import ConfigError


def whole_characters(value: Any, key: str = "") -> Any:
    """Join the pairs of escapes with which JSON writes an emoji, and that YAML leaves apart. Refuse a half alone."""
    if isinstance(value, Mapping):
        inside = f"{key}." if key else ""
        return {whole_characters(k, key): whole_characters(v, f"{inside}{k}") for k, v in value.items()}
    if type(value) in (list, tuple):
        return type(value)(whole_characters(item, f"{key}[{index}]") for index, item in enumerate(value))
    if not isinstance(value, str) or value.isascii():
        return value
    try:
        return value.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        cause = f"{value[:200]!a} is not valid text: it holds a lone surrogate, or a byte that is not UTF-8"
        raise ConfigError(key, cause) from None


def check_plain(value: Any, key: str) -> None:
    """For the keys whose values have no declared type."""
    try:
        msgspec.json.encode(value)
    except (TypeError, OverflowError) as error:
        raise ConfigError(key, f"must be plain data, since the run stores it: {error}") from None
    _check_finite(value, key)


def _check_finite(value: Any, key: str) -> None:
    if isinstance(value, Mapping):
        for name, item in value.items():
            _check_finite(item, f"{key}.{name}")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _check_finite(item, f"{key}[{index}]")
    elif isinstance(value, float) and not math.isfinite(value):
        raise ConfigError(key, f"{value} would arrive as None, since the run stores it as JSON; give a finite number")


def escaped(name: str) -> str:
    """A file's name, whatever its bytes."""
    return name.encode(errors="backslashreplace").decode()
