"""What a run said that its twin did not. No word has a meaning here: lines are compared by their shape.

A line's shape is its words. Numbers, times, ids and paths differ from run to run, and a metric that turns to `nan`
is a symptom and no report, so all those are masked.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import lru_cache

from harness.history.model import grouped

# The formats in which Python itself frames an error, and numpy notes that it has made a NaN.
_FRAME = re.compile(r'(.*?)File ".*", line \d+')
_FRAMING = re.compile(
    r"Traceback \(most recent call last\):|During handling of the above|The above exception was the direct"
    r"|^Exception (in thread|ignored)|^Process [\w:-]+:$|^\W*$|^(Current thread|Thread) 0x|^Extension modules:"
)
_WARNING = re.compile(r":\d+: \w*Warning: ")
_ARITHMETIC_WARNING = re.compile(r":\d+: RuntimeWarning: .* encountered in ")

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TOKEN = re.compile(r"(?:[A-Za-z]:)?(?:[\w.-]*[\\/]){2,}[\w.-]*|\d+(?:[.:,]\d+)+\w*|\w+")
_VALUE = re.compile(r"[\d\\/]|^(nan[a-z]{0,2}|inf(m?s|inity)?|none|null|true|false)$", re.IGNORECASE)
_MASK = "#"
_FLAGS = ("true", "false")

Shape = tuple[str, ...]


def messages(lines: Iterable[str], *, with_warnings: bool = True) -> Iterator[str]:
    """Without tracebacks' frames and source lines, where a word such as "timeout" tells the reader nothing."""
    source_indent = None
    for raw in lines:
        line = _COLOUR.sub("", raw)
        if 'File "' in line and (frame := _FRAME.match(line)):
            source_indent = frame[1] + "  "
        elif source_indent is None or not line.startswith(source_indent):
            is_warning = "Warning: " in line and bool(_WARNING.search(line))
            source_indent = "  " if is_warning else None
            unwanted = is_warning and (not with_warnings or _ARITHMETIC_WARNING.search(line))
            if not unwanted and not _FRAMING.search(line):
                yield line.strip()


def error_line(traceback: str) -> str:
    """The error that ends a traceback: the first line after its last frame."""
    lines = traceback.strip().splitlines() or [""]
    last_frame = max((index for index, line in enumerate(lines) if _FRAME.match(line)), default=0)
    return next(messages(lines[last_frame:]), lines[-1].strip())[:300]


def source_line(traceback: str) -> str:
    """The line of code under a traceback's last frame. Empty if it shows none."""
    lines = _COLOUR.sub("", traceback).splitlines()
    last_frame = max((index for index, line in enumerate(lines) if _FRAME.match(line)), default=len(lines))
    return "".join(line.strip() for line in lines[last_frame + 1 : last_frame + 2] if line.startswith(" "))


def holds(lines: Iterable[str], phrase: str) -> bool:
    """Its tokens come in a row, even if they are coloured, or wrapped over several lines of a box."""
    wanted = tokens(phrase)
    latest: deque[str] = deque(maxlen=len(wanted))
    for line in lines:
        for token in tokens(_COLOUR.sub("", line)):
            latest.append(token)
            if token == wanted[-1] and list(latest) == wanted:
                return True
    return False


def tokens(line: str) -> list[str]:
    return _TOKEN.findall(line)


@lru_cache(maxsize=4096)
def is_value(token: str) -> bool:
    return bool(_VALUE.search(token))


def shape(line: str) -> Shape:
    """A run of values is one mask, since an array's width and a clock's digits vary too."""
    masked = [_MASK if is_value(token) else token for token in tokens(line)]
    return tuple(
        word for word, before in zip(masked, [None, *masked], strict=False) if (word, before) != (_MASK, _MASK)
    )


class Usual:
    """The lines that are printed with no fault to report."""

    def __init__(self, *outputs: Iterable[str]) -> None:
        self._steady: dict[Shape, set[tuple[int, str]]] = {}  # the places that only ever held 0, or one flag
        for output in outputs:
            for line in set(messages(output)):
                form = shape(line)
                if self._steady.get(form, True):
                    held = {each for each in enumerate(tokens(line.lower())) if each[1] in ("0", *_FLAGS)}
                    self._steady.setdefault(form, held).intersection_update(held)
        self._most_values: dict[Shape, int] = {}  # by a shape's words
        for form in self._steady:
            self._most_values[_words(form)] = max(form.count(_MASK), self._most_values.get(_words(form), 0))

    @property
    def shapes(self) -> set[Shape]:
        return set(self._steady)

    def lacks(self, line: str) -> bool:
        """Its shape is new, or it has a count that was always 0, as in "dropped=1", or a flag that has flipped."""
        form = shape(line)
        if form not in self._steady:  # but a table may show a NaN as an empty cell
            return form.count(_MASK) >= self._most_values.get(_words(form), 0)
        words = dict(enumerate(tokens(line.lower()))) if self._steady[form] else {}
        changes = [(was, words.get(place, was)) for place, was in self._steady[form] if words.get(place) != was]
        counted = any(was == "0" and now.isdigit() and now.strip("0") for was, now in changes)
        flipped = any(was in _FLAGS and now in _FLAGS for was, now in changes)
        return counted or flipped


def _words(form: Shape) -> Shape:
    return tuple(word for word in form if word != _MASK)


def beyond(lines: Iterable[str], twins_lines: Iterable[str]) -> list[str]:
    """The lines of the shapes that come more often than in the twin."""
    allowed = Counter(map(shape, twins_lines))
    return [own[0] for form, own in grouped(lines, shape).items() if len(own) > allowed[form]]
