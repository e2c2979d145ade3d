"""Turn what people type into msgspec structs: lenient about spelling, strict about meaning.

msgspec's own `convert` stops at `3e3` for a count or `PPO` for `ppo`, and does not suggest a near key.
"""

import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any, TypeVar

from msgspec import inspect as types

from faulty_envs.errors import ConfigError

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SEQUENCES = (list, tuple, set, frozenset, range)
_type_info = cache(types.type_info)


def convert(value: object, cls: type[T], key: str = "") -> T:
    """Build `cls` from `value`, or raise a ConfigError under `key`. A null stands for the default."""
    result: T = _convert(value, _type_info(cls), key)  # type: ignore[arg-type]
    return result


def suggest(word: object, known: Iterable[str]) -> str:
    known = sorted(known)
    near = get_close_matches(str(word).lower()[:100], known, n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from: {', '.join(known) or '(none)'}"


def _convert(value: Any, kind: types.Type, key: str) -> Any:
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        value = value.tolist()
    match kind:
        case types.Metadata():
            return _convert(value, kind.type, key)
        case types.UnionType():
            return _convert(value, _member_for(value, kind), key)
        case types.StructType():
            return _struct(value, kind, key)
        case types.IntType() | types.FloatType():
            return _number(value, kind, key)
        case types.BoolType():
            if str(value).lower() not in _BOOLEANS:
                raise _expected("true or false", value, key)
            return _BOOLEANS[str(value).lower()]
        case types.StrType():
            if isinstance(value, bool) or not isinstance(value, str | int | float):
                raise _expected("text", value, key)
            return str(value)
        case types.LiteralType():
            spellings = {str(each).lower(): each for each in kind.values}
            word = spellings.get(value.strip().lower()) if isinstance(value, str) else value
            if word not in kind.values:
                raise ConfigError(key, f"{reprlib.repr(value)} is not known; {suggest(value, map(str, kind.values))}")
            return word
        case types.TupleType():
            if len(value) != len(kind.item_types):
                raise _expected("one number or a pair", value, key)
            return tuple(_convert(item, each, key) for item, each in zip(value, kind.item_types, strict=True))
        case types.VarTupleType():
            items = value if isinstance(value, _SEQUENCES) else [value]
            if kind.max_length is not None and len(items) > kind.max_length:
                raise ConfigError(key, f"has {len(items):,} entries; the limit is {kind.max_length:,}")
            return tuple(_convert(item, kind.item_type, f"{key}[{i}]") for i, item in enumerate(items))
        case types.DictType():
            return {
                _convert(name, kind.key_type, key): _convert(item, kind.value_type, f"{key}.{name}")
                for name, item in _mapping(value, key).items()
            }
    return value


def _member_for(value: object, union: types.UnionType) -> types.Type:
    members = [member for member in union.types if not isinstance(member, types.NoneType)]
    shape = types.DictType if isinstance(value, Mapping) else types.TupleType if isinstance(value, list | tuple) else ()
    return next((member for member in members if isinstance(member, shape)), members[0])


def _struct(value: object, kind: types.StructType, key: str) -> Any:
    if isinstance(value, kind.cls):
        return value
    fields = {field.name: field for field in kind.fields}
    try:
        given = {}
        for name, item in _mapping(value, "").items():
            if name not in fields:
                raise ConfigError(str(name)[:100], f"unknown key; {suggest(name, fields)}")
            if item is not None:
                given[name] = _convert(item, fields[name].type, name)
        for name, field in fields.items():
            if field.required and name not in given:
                raise ConfigError(name, "is required")
        return kind.cls(**given)
    except ConfigError as error:
        raise error.under(key) from None


def _number(value: object, kind: types.IntType | types.FloatType, key: str) -> float:
    whole = isinstance(kind, types.IntType)
    wanted = "a whole number" if whole else "a number"
    if isinstance(value, bool) or not isinstance(value, numbers.Real | str):
        raise _expected(wanted, value, key)
    try:
        number = float(value)
    except (ValueError, OverflowError):
        raise _expected(wanted, value, key) from None
    if not math.isfinite(number) or (whole and not number.is_integer()):
        raise _expected(wanted, value, key)
    if whole:
        number = value if isinstance(value, int) else int(number)
    if kind.ge is not None and number < kind.ge:
        raise ConfigError(key, f"must be at least {kind.ge:,}, not {number}")
    if kind.gt is not None and number <= kind.gt:
        raise ConfigError(key, f"must be more than {kind.gt:,}, not {number}")
    if kind.le is not None and number > kind.le:
        raise ConfigError(key, f"must be at most {kind.le:,}, not {number}")
    return number


def _mapping(value: object, key: str) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise _expected("keys and values", value, key)
    return value


def _expected(wanted: str, value: object, key: str) -> ConfigError:
    return ConfigError(key, f"expected {wanted}, got {reprlib.repr(value)}")
