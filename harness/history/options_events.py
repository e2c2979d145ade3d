"""What the twins of `compare --each-option` add to their journals. `{run}` stands for a twin's own folder."""

from typing import Any, Literal

import msgspec

from harness.history.events import Event

#: How a value is typed.
#: - `equals`: `--lr=0.1`; `words`: `--hidden 8 8`; `repeated`: `--tag=a --tag=b`; `literal`: `hidden=[8,8]`
#: - `flag`: one of its `toggles`, or with none, by leaving it out; `count`: `-v -v`
#: - `word`: in place of a word of the command; `file`: in a file; `fixed`: in no way that we know
Form = Literal["equals", "words", "repeated", "literal", "flag", "count", "word", "file", "fixed"]


class Option(msgspec.Struct, kw_only=True, eq=False):
    name: str  # as the user spells it
    spellings: list[str]
    value: Any
    form: Form
    flag: str = ""  # what is typed before a value
    kind: str = ""  # of the value or its items: bool, int, float or str, where the parser says so
    choices: list[Any] = []
    toggles: list[str] = []
    at: int = 0  # the index in the command at which it is typed
    given: list[int] = []  # the indices of words that must then go
    has_a_parser: bool = False
    file: str = ""
    spans: list[tuple[int, int]] = []  # in the file's text: of the value, or of each item


class CommandSeen(Event, kw_only=True):
    """A Python process began."""

    words: list[str]  # before any change
    is_changed: bool
    run: str


class OptionsParsed(Event, kw_only=True):
    parser: Literal["argparse", "click", "hydra", "tyro"]
    program: str
    words: list[str]  # that its process began with
    options: list[Option]


class SettingsRead(Event, kw_only=True):
    name: str
    data: str  # the user's bytes, as Latin-1


class ConstantsCompared(Event, kw_only=True):
    """Each pair is a name in the user's code, and a constant."""

    equals: tuple[tuple[str, Any], ...] = ()  # that it is tested against
    parts: tuple[tuple[str, Any], ...] = ()  # that it is asked to contain
    limits: tuple[tuple[str, Any], ...] = ()  # that it must be above or below; or a word that it may be


class WorkBegan(Event, kw_only=True):
    """A process came to its first env step or update."""

    printed: int  # bytes
    sizes: dict[str, int]  # of the files that it had written


class LearningBegan(Event, kw_only=True):
    program: str


class Deed(Event, kw_only=True):
    """Something that the script did, which cannot be an echo of its settings."""

    what: str


class PathUsed(Event, kw_only=True):
    how: str
    path: str


class TrackerTold(Event, kw_only=True):
    text: str
    is_preamble: bool


_OfSettings = CommandSeen | OptionsParsed | SettingsRead | ConstantsCompared
OptionsEvent = _OfSettings | WorkBegan | LearningBegan | Deed | PathUsed | TrackerTold
