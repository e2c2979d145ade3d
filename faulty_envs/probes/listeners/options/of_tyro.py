"""The options of tyro. It builds each dataclass in one call, and those nested in it in calls within that."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps.patching import wrap

_under_way: list[int] = []  # for each call: the index of the first word that may be its own


def attach() -> None:
    for name in ("callable_with_args", "call_from_args"):  # the second is that of early releases
        wrap(f"tyro._calling:{name}", _build)


def _build(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    _, parser, _, given = arguments[:4]
    with own_errors.reported():
        start = _start_of(given, keywords["field_name_prefix"])
        subcommands = [word for key, word in given.items() if str(key).endswith(_subcommand_key(""))]
        command.tell("tyro", _options(parser, given, command.place_before(subcommands, start)))
    _under_way.append(start)
    try:
        return real(*arguments, **keywords)
    finally:
        _under_way.pop()


def _subcommand_key(field: str) -> str:
    return str(sys.modules["tyro._strings"].make_subparser_dest(field))


def _start_of(given: dict[str, Any], field: str) -> int:
    """A subcommand's options follow its word. Those of a nested dataclass stand with its owner's."""
    owners = _under_way[-1] if _under_way else 1
    subcommand = given.get(_subcommand_key(field)) if _under_way else None
    return min(command.place_before([subcommand], owners) + 1, len(command.words)) if subcommand else owners


def _options(parser: Any, given: dict[str, Any], at: int) -> Iterator[command.Option]:
    for argument in parser.args:
        lowered, field = argument.lowered, argument.field
        if lowered.is_fixed() or argument.is_suppressed():
            continue
        words = given.get(lowered.dest or _key(argument))
        try:
            is_given = isinstance(words, (list, str, int))
            value = (
                lowered.instance_from_str([words] if isinstance(words, str) else words) if is_given else field.default
            )
        except (ValueError, TypeError):  # tyro is about to refuse it
            continue
        flags = list(lowered.name_or_flags)
        if not flags[0].startswith("-"):
            how = command.positional(value)
        elif lowered.action in (None, "append"):
            how = {"form": "repeated" if lowered.action else "equals" if lowered.nargs == 1 else "words", "at": at}
        elif lowered.action == "count":
            how = {"form": "count", "at": at}
        else:
            on = max(flags, key=len)
            is_a_pair = lowered.action not in ("store_true", "store_false")
            flags += [_negated(on)] if is_a_pair else []
            places = command.places_of({spelling for flag in flags for spelling in (flag, _underscored(flag))})
            toggles = [_negated(on) if value else on] if is_a_pair else [] if places else [on]
            how = {"form": "flag", "at": at, "given": places, "toggles": toggles}
        yield command.option(flags, value, getattr(field, "type_stripped", None), lowered.choices, **how)


def _key(argument: Any) -> str:
    return ".".join(filter(None, (argument.intern_prefix, argument.field.intern_name)))


def _negated(flag: str) -> str:
    """`--algo.no-anneal` for `--algo.anneal`. tyro takes `-` and `_` alike."""
    owner, dot, name = flag[2:].rpartition(".")
    return f"--{owner}{dot}no-{name}"


def _underscored(flag: str) -> str:
    return flag[:2] + flag[2:].replace("-", "_")
