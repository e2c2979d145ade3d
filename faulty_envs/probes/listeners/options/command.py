"""The words that this process was started with, and the options that a parser makes of them.

They are changed here, and not in the user's command, which may be a launcher or a shell script.
"""

from __future__ import annotations

import enum
import math
import numbers
import os
import sys
import typing
from collections.abc import Collection, Iterable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners.file_journal import printable

#: Stands for the twin's own folder, which is another in each.
RUN = "{run}"
#: A word that no script knows. It is added to a name or a path, and then looked for in what the script writes.
MARK = "zqx"

#: An option, as `harness.history.options_events.Option` describes it.
Option = dict[str, Any]

#: As they came, with the program first.
words: list[str] = []
#: Those words, and each text that a parser has given.
texts: set[str] = set()


def change(edit: dict[str, Any] | None) -> None:
    """In the process whose `first` word and `count` of words are these: `drop` some by index, and `insert` others."""
    words[:] = sys.argv
    is_meant = edit is not None and [edit["first"], edit["count"]] == [*plain(words[:1]), len(words)]
    if edit and is_meant:
        changed = [[] if index in edit["drop"] else [word] for index, word in enumerate(words)] + [[]]
        for index, inserted in edit["insert"]:
            changed[index][:0] = [word.replace(RUN, str(journal.run_dir())) for word in inserted]
        sys.argv[:] = [word for place in changed for word in place]
    texts.update(words, (word.partition("=")[2] for word in words))
    journal.write("command_seen", words=plain(words), is_changed=is_meant, run=printable(str(journal.run_dir())))


def program() -> str:
    """A spawned worker has its parent's."""
    return printable(os.path.basename(sys.argv[0])) if sys.argv else ""


def tell(parser: str, options: Iterable[Option]) -> None:
    found = list(options)
    texts.update(option["value"] for option in found if isinstance(option["value"], str))
    journal.write("options_parsed", parser=parser, program=program(), words=plain(words), options=found)


def option(spellings: Iterable[str], value: Any, kind: Any = None, choices: Any = None, **fields: Any) -> Option:
    """It is named by the first of its long spellings. `kind` is its type, where that is known."""
    spellings = sorted(spellings, key=lambda spelling: not spelling.startswith("--"))
    described = {"name": spellings[0], "spellings": spellings, "flag": spellings[0], "kind": _kind_of(kind)}
    some_choices = [
        plain(choice) for choice, _ in zip(choices or _literals_of(kind), range(100))
    ]  # they may be a vast range
    return {**described, "value": plain(value), "choices": some_choices, "has_a_parser": True, **fields}


def place_before(subcommands: Collection[str], start: int = 1) -> int:
    """Where a parser's options go: before its subcommand or `--`, and else at the end."""
    places = (index for index in range(start, len(words)) if words[index] in subcommands or words[index] == "--")
    return next(places, len(words))


def places_of(flags: Collection[str]) -> list[int]:
    return [index for index, word in enumerate(words) if index and word in flags]


def positional(value: Any) -> dict[str, Any]:
    """How to change an argument that has no flag."""
    places = places_of([str(value)])
    return {"form": "word", "given": places, "at": places[0]} if len(places) == 1 else {"form": "fixed"}


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return printable(str(value)).replace(str(journal.run_dir()), RUN)


def _literals_of(annotation: Any) -> tuple[Any, ...]:
    return typing.get_args(annotation) if typing.get_origin(annotation) is typing.Literal else ()


def _kind_of(annotation: Any) -> str:
    """`float` for `list[float] | None`. Empty if it is none of Python's plain types."""
    if any(annotation is kind for kind in (bool, int, float, str)):
        return str(annotation.__name__)
    return next(filter(None, map(_kind_of, typing.get_args(annotation))), "")
