"""Lone surrogates cannot be stored, printed or given to a process, so none gets into a job."""

from collections.abc import Mapping
from typing import Any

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


def escaped(name: str) -> str:
    """A file's name, whatever its bytes."""
    return name.encode(errors="backslashreplace").decode()
