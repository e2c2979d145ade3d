"""The registry's one error, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class RegistryError(Exception):
    """A name cannot be registered or resolved. The message says whether the name or the store is at fault."""


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that lists the names near `name`, or nothing."""
    spellings: dict[str, list[str]] = {}
    for candidate in sorted(set(known)):
        spellings.setdefault(candidate.casefold(), []).append(candidate)
    near = [repr(s) for match in difflib.get_close_matches(name.casefold(), spellings) for s in spellings[match]]
    return f" Did you mean {' or '.join(near)}?" if near else ""
