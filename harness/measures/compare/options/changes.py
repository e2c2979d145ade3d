"""One option with another value, and how a twin is given it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.history.options_events import Option
from harness.measures.compare.options import settings_files
from harness.measures.compare.options.found import Found
from harness.measures.compare.options.values import as_literal, as_word


@dataclass(frozen=True, eq=False)
class Change:
    option: Option
    value: Any  # of a flag: the word to type, or None to leave it out

    @property
    def words(self) -> list[str]:
        """That the user would type."""
        flag, value = self.option.flag, self.value
        items = value if isinstance(value, list) else [value]
        match self.option.form:
            case "equals":
                return [f"{flag}={as_word(value)}"]
            case "words":
                return [flag, *map(as_word, items)]
            case "repeated":
                return [f"{flag}={as_word(items[0])}"]
            case "literal":
                return [f"{flag}={as_literal(value)}"]
            case "count":
                return [flag] * value
            case "flag":
                return [value] if value else []
            case "word":
                return [as_word(value)]
        return []

    @property
    def shown_value(self) -> str:
        if self.option.form in ("flag", "count"):
            return " ".join(self.words) or "leaving it out"
        return as_literal(self.value) if isinstance(self.value, list) else as_word(self.value)

    def __str__(self) -> str:
        if self.option.form in ("flag", "count"):
            return " ".join(self.words) or f"no {self.option.name}"
        return f"{self.option.name}={self.shown_value}"


def as_settings(changes: Sequence[Change], found: Found) -> dict[str, Any]:
    """For the listener `options`."""
    settings: dict[str, Any] = {}
    if typed := [change for change in changes if change.option.form != "file"]:
        settings["command"] = {
            "first": found.words[0],
            "count": len(found.words),
            "drop": [index for change in typed for index in change.option.given],
            "insert": [(change.option.at, change.words) for change in typed],
        }
    for name, data in found.files.items():
        if own := [(change.option, change.value) for change in changes if change.option.file == name]:
            settings.setdefault("files", {})[name] = settings_files.changed(data, own).decode("latin-1")
    return settings
