"""Which option a user means."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from harness.history.options_events import Option
from harness.scenario.model import Unsupported

_NAMES_SHOWN = 20


def key_of(spelling: str) -> str:
    """The same for `--gae-lambda`, `GAE_LAMBDA` and `+gae_lambda=0.9`."""
    return spelling.partition("=")[0].strip().lstrip("-+").lower().replace("_", "-")


def allowed_among(options: list[Option], allow: Iterable[str]) -> set[str]:
    """The names of those that `expect.allow` lists."""
    allowed = set()
    for index, entry in enumerate(allow):
        for spelling in re.split(r",\s*(?=[-+A-Za-z])", entry):
            meant = _meant_by(key_of(spelling), options)
            if not meant:
                cause = f"the script has no option {spelling!r}; {_suggestion(spelling, options)}"
                raise Unsupported("", f"expect.allow[{index}]", cause)
            allowed |= {option.name for option in meant}
    return allowed


def _meant_by(key: str, options: list[Option]) -> list[Option]:
    """By its name, by another of its spellings, or by the end of one, as `gamma` for `algo.gamma`."""
    keys = [(option, {key_of(each) for each in (option.name, *option.spellings)}) for option in options]
    exactly = [option for option, own in keys if key in own]
    by_the_end = [option for option, own in keys if any(each.endswith(f".{key}") for each in own)]
    return exactly or (by_the_end if len(by_the_end) == 1 else [])


def _suggestion(spelling: str, options: list[Option]) -> str:
    key, names = key_of(spelling)[:100], {key_of(option.name): option.name for option in options}
    near = [each for each in names if each.endswith(f".{key}")] or get_close_matches(key, names, n=1)
    if near:
        return f"did you mean {' or '.join(repr(names[each]) for each in near)}?"
    return f"choose from: {', '.join(list(names.values())[:_NAMES_SHOWN])}{', ...' * (len(names) > _NAMES_SHOWN)}"
