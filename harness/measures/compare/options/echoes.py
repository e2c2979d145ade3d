"""Whether a change shows in what a script prints and writes, other than as an *echo* of its settings.

A line is split into words and numbers. Its *shape* is those of its words that every unchanged run has used, and the
rest are its *values*. Runs are compared by how often each shape comes, and by the values at each place in it. Left out:

- the name of a changed option, and its old and new values, in whatever format
- the numbers of the preamble, which can only have come from the settings; and later on, those that were new there
- whatever differs between two equal runs
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any, NamedTuple

from faulty_envs.probes.listeners.options.command import MARK
from harness.history import options_events as oe
from harness.history.model import History
from harness.history.options_output import documents
from harness.measures.compare.options.changes import Change

_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w.-]*")
_HASH = r"(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{6,}(?![^\W_])"
_TOKEN = re.compile(rf"{_HASH}|\d+(?:\.\d+)?(?:e[-+]?\d{{1,3}}(?!\d))?|[^\W\d_]+")
_FOR_ON_AND_OFF = ("true", "false", "yes", "no", "on", "off", "enabled", "disabled", "none", "null", "0", "1")
_LINES_AROUND = 4
_OPTIONS_THAT_MAKE_A_LIST = 2  # besides the one that is looked at

Tokens = tuple[str, ...]


def tokens_of(text: str) -> Tokens:
    return tuple(_TOKEN.findall(_ADDRESS.sub("", text.lower())))


def _without_flags(line: str) -> Tokens:
    """A script may print its command."""
    return tokens_of(_FLAG.sub("", line))


class Output:
    """Of one twin."""

    def __init__(self, twin: History) -> None:
        self.documents = list(documents(twin))
        self.preamble = [_without_flags(line) for document in self.documents for line in document.preamble]
        self.rest = [_without_flags(line) for document in self.documents for line in document.rest]
        self.words = {token for line in self.preamble + self.rest for token in line if token.isalpha()}
        self.early_numbers = Counter(token for line in self.preamble for token in line if not token.isalpha())
        self.deeds = Counter(deed.what for deed in twin.of(oe.Deed))
        self.parsed = [option for parsing in twin.of(oe.OptionsParsed) for option in parsing.options]


class _Reader:
    def __init__(self, changes: Sequence[Change], unchanged: Sequence[Output], changed: Sequence[Output]) -> None:
        runs = [*unchanged, *changed]
        names = {change.option.name for change in changes}
        said: list[Any] = [each.value for run in runs for each in run.parsed if each.name in names]
        for change in changes:
            option = change.option
            said += [option.value] if option.form == "flag" else [option.value, change.value]
            if option.form not in ("flag", "count") and not isinstance(option.value, bool):  # `verbose` may print that
                said += option.spellings
        self._echoed = set(tokens_of(" ".join(map(str, _flat(said)))))
        self._numbers = {abs(number) for number in map(_number, self._echoed) if number is not None}
        if any(value is None or isinstance(value, bool) for value in said):
            self._echoed.update(_FOR_ON_AND_OFF)
        for run in runs[1:]:
            self._echoed.update(run.early_numbers - runs[0].early_numbers, runs[0].early_numbers - run.early_numbers)
        self._known_words = set.intersection(*(run.words for run in unchanged))
        self._is_an_echo = cache(self._echoes)

    def _echoes(self, token: str) -> bool:
        if token in self._echoed:
            return True
        if (number := _number(token)) is None:
            return False
        last_digit = Decimal(1).scaleb(int(number.as_tuple().exponent))
        return any(2 * abs(number - echoed) <= last_digit for echoed in self._numbers)

    def features(self, run: Output) -> dict[Hashable, "_Feature"]:
        counts: Counter[Tokens] = Counter()
        places: defaultdict[Hashable, list[str]] = defaultdict(list)
        for lines, has_numbers in ((run.preamble, False), (run.rest, True)):
            for line in lines:
                shape, values = self._split(line)
                values = [(place, value) for place, value in values if has_numbers or value.isalpha()]
                counts[shape] += bool(shape) or not all(self._is_an_echo(value) for _, value in values)
                for place, value in values:
                    places[shape, place].append(value)
        features: dict[Hashable, _Feature] = {}
        for key, seen in places.items():
            features[key] = _Feature(sorted(seen), sorted(each for each in seen if not self._is_an_echo(each)) or None)
        for kind, counter in (("line", +counts), ("deed", run.deeds)):
            for each, count in counter.items():
                features[kind, "how often", each] = _Feature(count, count)
                features[kind, "at all", each] = _Feature(True, True)  # a progress bar comes by the clock
        return features

    def _split(self, line: Tokens) -> tuple[Tokens, list[tuple[tuple[int, int], str]]]:
        """A value's place is the word that it follows, and its turn after that."""
        shape, values, turn = list[str](), [], 0
        for token in line:
            if token in self._known_words and not self._is_an_echo(token):
                shape.append(token)
                turn = 0
            elif not token.startswith(MARK):
                values.append(((len(shape), turn), token))
                turn += 1
        return tuple(shape), values


class _Feature(NamedTuple):
    whole: object = None
    without_echoes: object = None


def differs(
    changes: Sequence[Change], unchanged: list[Output], changed: list[Output], equal_runs: Iterable[list[Output]]
) -> bool:
    """In something that the `unchanged` runs agree on, and the `changed` ones, and each further set of `equal_runs`."""
    reader, absent = _Reader(changes, unchanged, changed), _Feature()
    old, new = reader.features(unchanged[0]), reader.features(changed[0])
    keys = {key for key in {*old, *new} if old.get(key, absent).without_echoes != new.get(key, absent).without_echoes}
    for runs in (unchanged, changed, *equal_runs):
        if keys and len(runs) > 1:
            first, *others = map(reader.features, runs)
            keys = {key for key in keys if all(other.get(key) == first.get(key) for other in others)}
    return bool(keys)


def uses_as_a_label(change: Change, changed: Output, options: Sequence[oe.Option]) -> bool:
    """Whether a new name or path shows anywhere but in the command, or in a list of the settings."""
    if not (marked := re.search(rf"{MARK}[a-z]+", str(change.value))):
        return False
    typed = [word for word in change.words if "=" in word]
    names = {option.name: [tokens_of(each.rpartition(".")[2]) for each in option.spellings] for option in options}
    own = names.pop(change.option.name)
    for document in changed.documents:
        lines = [line for line in document.preamble + document.rest if any(map(str.isalpha, line))]
        for index, line in enumerate(lines):
            is_marked = marked[0] in line.lower() and not any(word in line for word in typed)
            if is_marked and not _is_in_a_list(lines, index, marked[0], own, list(names.values())):
                return True
    return False


def _is_in_a_list(lines: list[str], index: int, mark: str, own: list[Tokens], others: list[list[Tokens]]) -> bool:
    """On one line with other options, under a header of their names, or on a line of its own among theirs."""
    enough = min(_OPTIONS_THAT_MAKE_A_LIST, len(others))
    line, header = lines[index], lines[0]
    has_a_header = MARK not in header and 0 < header.count(",") <= line.count(",")
    for row in map(tokens_of, [line, header] if has_a_header else [line]):
        if _names(row, own) and sum(_names(row, other) for other in others) >= enough:
            return True
    start = index
    while start and re.fullmatch(r"""\s*(- [^:]*|"[^"]*",?)""", lines[start]):  # an item of a list in YAML or JSON
        start -= 1
    around = lines[max(start - _LINES_AROUND, 0) : start] + lines[index + 1 : index + 1 + _LINES_AROUND]
    neighbours = [row for row in map(tokens_of, around) if any(_names(row, other) for other in others)]
    is_listed_already = any(_names(row, own) and mark in row for row in neighbours)
    return _names(tokens_of(lines[start]), own) and len(neighbours) >= enough and not is_listed_already


def _names(line: Tokens, spellings: list[Tokens]) -> bool:
    return any(name and line[at : at + len(name)] == name for name in spellings for at in range(len(line)))


def _flat(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flat(value) if isinstance(value, list) else [value]


def _number(token: str) -> Decimal | None:
    try:
        return Decimal(token) if token[0].isdigit() and not re.search(r"e\d{4}", token) else None
    except InvalidOperation:  # a hash
        return None
