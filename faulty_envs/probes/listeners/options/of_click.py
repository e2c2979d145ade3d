"""The options of click, and of typer, whose later releases have a click of their own."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps.patching import wrap

_TYPES = {"boolean": bool, "integer": int, "float": float, "text": str, "path": str, "file": str, "directory": str}


def attach() -> None:
    for module in ("click.core", "typer._click.core"):
        wrap(f"{module}:Command.parse_args", _parse)


def _parse(real: Callable[..., Any], parser: Any, context: Any, /, *arguments: Any, **keywords: Any) -> Any:
    rest = real(*(parser, context, *arguments), **keywords)
    with own_errors.reported():
        command.tell("click", _options(parser, context.params))
    return rest


def _options(parser: Any, values: dict[str, Any]) -> Iterator[command.Option]:
    at = command.place_before(getattr(parser, "commands", ()))
    for parameter in parser.params:
        if parameter.name not in values:  # such as --version
            continue
        value = values[parameter.name]
        flags = [*parameter.opts, *parameter.secondary_opts]
        kind, choices = _type_of(parameter)
        if isinstance(value, enum.Enum) and value.name not in choices:
            value = value.value
        if parameter.param_type_name == "argument":
            how = command.positional(value)
        elif parameter.count:
            how = {"form": "count", "at": at}
        elif parameter.is_flag:
            alike = [each for each in parser.params if each.name == parameter.name]
            if parameter is not alike[0]:
                continue
            flags += [flag for each in alike[1:] for flag in each.opts]
            given = command.places_of(flags)
            how = {"form": "flag", "at": at, "given": given, "toggles": _toggles(alike, value, bool(given))}
        else:
            how = {"form": "words" if parameter.nargs > 1 else "repeated" if parameter.multiple else "equals", "at": at}
        yield command.option([*flags, parameter.name], value, kind, choices, **how)


def _type_of(parameter: Any) -> tuple[Any, list[Any]]:
    """And its choices."""
    if described := getattr(parameter, "type_descriptor", None):  # typer's
        return described.annotation, [getattr(choice, "value", choice) for choice in described.choices or ()]
    kind = _TYPES.get(getattr(parameter.type, "name", "").partition(" ")[0])
    return kind, command.plain(list(getattr(parameter.type, "choices", ())))


def _toggles(flags: list[Any], value: Any, is_given: bool) -> list[str]:
    first = flags[0]
    if len(flags) > 1:
        return [each.opts[0] for each in flags if each.flag_value != value]
    if first.secondary_opts:
        return [*(() if value else first.opts[:1]), *(() if value is False else first.secondary_opts[:1])]
    return [] if is_given else [first.opts[0]]
