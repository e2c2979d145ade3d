"""The options of argparse, and of all that is built on it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from faulty_envs.probes import frames, own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps.patching import wrap


def attach() -> None:
    wrap("argparse:ArgumentParser._parse_known_args", _parse)  # every way of parsing leads here


def _parse(real: Callable[..., Any], parser: Any, /, *arguments: Any, **keywords: Any) -> Any:
    result = real(parser, *arguments, **keywords)
    with own_errors.reported():
        caller = next(frames.callers(), None)
        if not (caller and caller.f_globals.get("__name__", "").startswith("hydra.")):  # those are Hydra's own
            command.tell("argparse", _options(parser, result[0]))
    return result


def _options(parser: Any, namespace: Any) -> Iterator[command.Option]:
    argparse = sys.modules["argparse"]
    subcommands = [name for action in parser._actions if action.nargs == argparse.PARSER for name in action.choices]
    takes_the_rest = any(action.nargs == argparse.REMAINDER for action in parser._actions)
    at = 1 if takes_the_rest and not subcommands else command.place_before(subcommands)
    for action in parser._actions:
        value = _value_in(namespace, action.dest)
        if _is_the_parsers_own(action, value):
            continue
        spellings = [*action.option_strings, action.dest]
        kind = getattr(action, "_typehint", action.type or (None if action.nargs == 0 else str))  # jsonargparse's
        if not action.option_strings:
            how = command.positional(value)
        elif action.nargs != 0:
            how = {"form": _form(action, value), "at": at}
        else:
            alike = [each for each in parser._actions if each.dest == action.dest and each.nargs == 0]
            if action is not alike[0]:
                continue
            spellings += [spelling for each in alike[1:] for spelling in each.option_strings]
            how = _flag(alike, value) | {"at": at}
        yield command.option(spellings, value, kind, action.choices, **how)


def _value_in(namespace: Any, name: str) -> Any:
    """jsonargparse nests its namespaces."""
    owner, dot, rest = name.partition(".")
    if dot and not hasattr(namespace, name):
        return _value_in(getattr(namespace, owner, None), rest)
    return getattr(namespace, name, None)


def _is_the_parsers_own(action: Any, value: Any) -> bool:
    """Such as `--help`, a subcommand, or jsonargparse's `--print_config`."""
    argparse = sys.modules["argparse"]
    if type(action).__module__.startswith("jsonargparse."):
        return not (hasattr(action, "_typehint") or isinstance(value, bool))
    is_about_the_script = isinstance(action, (argparse._HelpAction, argparse._VersionAction))
    return is_about_the_script or action.nargs in (argparse.PARSER, argparse.REMAINDER)


def _form(action: Any, value: Any) -> str:
    if hasattr(action, "_typehint") and action.nargs is None and isinstance(value, (list, tuple)):
        return "literal"
    if isinstance(action, sys.modules["argparse"]._AppendAction) and action.nargs is None:
        return "repeated"
    return "equals" if action.nargs in (None, "?") else "words"


def _flag(actions: list[Any], value: Any) -> dict[str, Any]:
    """For all the flags that set one thing, such as `--anneal` and `--no-anneal`."""
    argparse, first = sys.modules["argparse"], actions[0]
    if isinstance(first, argparse._CountAction):
        return {"form": "count"}
    toggles = [each.option_strings[-1] for each in actions if each.const is not None and each.const != value]
    if isinstance(first, argparse.BooleanOptionalAction):
        on, *off = [spelling for spelling in first.option_strings if spelling.startswith("--")][:2]
        toggles = ([] if value else [on]) + ([] if value is False else off)
    elif first.const is None:  # an action of the script's own
        toggles = first.option_strings[-1:]
    given = command.places_of([spelling for each in actions for spelling in each.option_strings])
    return {"form": "flag" if toggles or given else "fixed", "toggles": toggles, "given": given}
