"""The values to try for an option, the likeliest first. They are extreme, to bring it within a short run's reach."""

import json
import math
import re
from contextlib import suppress
from string import ascii_lowercase
from typing import Any

from faulty_envs.probes.listeners.options.command import MARK
from harness.history.options_events import ConstantsCompared, Option
from harness.measures.compare.options.names import key_of

_TINY, _HUGE = 1e-9, 1000
_MOST_CHOICES, _MOST_GUESSES = 8, 3
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?\.?inf")
_SUFFIX_OF_A_PATH = re.compile(r"(\.[A-Za-z]\w{0,11})?[/\\]*$")


def values_for(option: Option, constants: ConstantsCompared, all_options: list[Option]) -> list[Any]:
    old = option.value
    if option.form == "flag":
        return [*option.toggles] or [None]
    if option.form == "count":
        return [1, 3]
    own_names, mark = _names_of(option), _mark(all_options.index(option))
    named = [constant for name, constant in (*constants.equals, *constants.parts) if key_of(name) in own_names]
    if isinstance(old, list) and old:
        each_items = [_others(item, option, named, mark) for item in old]
        return [list(items) for items in zip(*each_items, strict=False)]
    values = _others(None if old == [] else old, option, named, mark)
    limits = [limit for name, limit in constants.limits if key_of(name) in own_names]
    if isinstance(old, str) and old in limits:
        values = [value for value in values if value in limits] or values
    elif (ends := [limit for limit in limits if type(limit) in (int, float)]) and not option.choices:
        values = [value for value in dict.fromkeys(_within(ends, old, each) for each in values) if value != old]
    if isinstance(from_text(old), str) and not (option.choices or named):  # the code may know it by another name
        taken = {name for each in all_options for name in _names_of(each)}
        guesses = [word for name, word in constants.equals if isinstance(word, str) and key_of(name) not in taken]
        values += [word for word in dict.fromkeys(guesses) if word != old][:_MOST_GUESSES]
    return [[value] for value in values] if old == [] else values


def _within(limits: list[float], old: Any, value: Any) -> Any:
    """A script may check a value's range, and then ignore it. To be refused would hide that."""
    if type(value) not in (int, float):
        return value
    inside = old or _TINY
    step = 1 if isinstance(value, int) else _TINY
    for limit in limits:
        is_the_least = limit < inside or (limit == inside and isinstance(value, int))
        value = type(value)(max(value, limit + step) if is_the_least else min(value, limit - step))
    return value


def is_a_switch(option: Option) -> bool:
    """Another value may turn on a part of the script that is off."""
    old = from_text(option.value)
    is_off = not old or (isinstance(old, int | float) and old < 0) or (isinstance(old, int) and old == 1)
    return option.form in ("flag", "count") or bool(option.choices) or isinstance(old, str) or is_off


def _mark(number: int) -> str:
    """Each option has its own, since several are changed at once."""
    return MARK + ascii_lowercase[number // 26 % 26] + ascii_lowercase[number % 26]


def _names_of(option: Option) -> set[str]:
    return {key_of(spelling.rpartition(".")[2]) for spelling in option.spellings}


def _others(given: Any, option: Option, named: list[Any], mark: str) -> list[Any]:
    old, kind = from_text(given), option.kind
    if option.choices:
        others = [choice for choice in option.choices if str(choice) != str(given)]
        return others if len(others) <= _MOST_CHOICES else [*others[: _MOST_CHOICES - 1], others[-1]]
    values: list[Any]
    if isinstance(old, bool) or (old is None and kind == "bool"):
        values = [not old] if old is not None else [True, False]
        values += [] if option.form in ("file", "literal") else [str(not old).lower(), str(int(not old))]
    elif isinstance(old, float) or (kind == "float" and not isinstance(old, str)):
        values = _floats(old)
    elif isinstance(old, int) or (old is None and kind == "int"):
        values = _integers(old)
    elif old is None:  # a parser's `str` may be no more than its default
        values = [mark, 1] if kind == "str" else [1, _TINY, _HUGE, mark]
    else:
        renumbered = re.sub(r"\d+", lambda digits: "2" if digits[0] == "1" else "1", old)  # as in 64,64
        is_a_path = "/" in old or "\\" in old
        values = [_SUFFIX_OF_A_PATH.sub(rf"-{mark}\g<0>", old, count=1).removeprefix("-")]
        values += [] if is_a_path else [renumbered]
    alike = [each for each in named if type(each) is type(old) or (old is None and each is not None)]
    values = [*alike[:_MOST_CHOICES], *values] if isinstance(old, str) else [*values, *alike[:_MOST_GUESSES]]
    distinct = [value for value in {repr(value): value for value in values}.values() if value != old]
    return [as_word(value) for value in distinct] if isinstance(given, str) else distinct


def _floats(old: float | None) -> list[float]:
    if not old:  # a tiny coefficient would be lost in rounding
        return [0.5, _TINY, float(_HUGE), -float(_HUGE)] if old is None else [0.5, float(_HUGE), _TINY]
    if math.isinf(old):
        return [_TINY, 1.0, -float(_HUGE)]
    size, sign = abs(old), math.copysign(1, old)
    near = float(f"{size / 2:.6g}")
    return [min(_TINY, size / _HUGE), sign * float(f"{max(size, 1) * _HUGE:.6g}"), sign * near]


def _integers(old: int | None) -> list[int]:
    """A large one comes last. It is then tried only for what has been seen to start no process or thread."""
    large = _HUGE if old is None or abs(old) < _HUGE / 2 else 2 * abs(old)
    return [1, 0, large] if old and old > 1 else [2, 0, large] if old == 1 else [1, 2, large]


def from_text(value: Any) -> Any:
    """A number or a boolean that is given as text, as PyYAML gives `5e-4`. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError):
        return int(value)
    if _NUMBER.fullmatch(value):
        return float(value.replace(".inf", "inf"))
    return {"true": True, "false": False}.get(value.lower(), value)


def as_word(value: Any) -> str:
    """For a command line."""
    return ",".join(map(as_word, value)) if isinstance(value, list) else str(value)


def as_literal(value: Any) -> str:
    """As JSON, Hydra and every version of YAML read alike."""
    if isinstance(value, list):
        return f"[{','.join(map(as_literal, value))}]"
    if isinstance(value, float):
        return re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
    return json.dumps(value, ensure_ascii=False)
