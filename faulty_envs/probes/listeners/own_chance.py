"""Give each place in the script a stream of random numbers of its own, so that one more draw moves no other.

A draw's numbers follow from the generator's state as the script seeded it, from how often that place has drawn, and
from the text of the lines that led there. Only the `shared_lines` count, which both sides of a comparison have.
"""

from __future__ import annotations

import linecache
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps import generators


def checksum_of(line: str) -> int:
    return zlib.crc32(line.strip().encode(errors="replace"))


class _Places:
    def __init__(self, shared_lines: list[int]) -> None:
        self._shared_lines = set(shared_lines)
        self._names: dict[object, int] = {}
        self._draws: Counter[object] = Counter()

    def draw(self, real: Callable[[], Any], generator: generators.Generator) -> Any:
        place = tuple((frame.f_code, frame.f_lasti) for frame in frames.callers())
        if place not in self._names:
            lines = (linecache.getline(frame.f_code.co_filename, frame.f_lineno) for frame in frames.callers())
            self._names[place] = sum(self._shared_lines.intersection(map(checksum_of, lines)))
        state = generator.get()
        seeded = generator.digest(state)
        self._draws[seeded, place] += 1
        generator.seed(zlib.crc32(ascii((seeded, self._names[place], self._draws[seeded, place])).encode()))
        try:
            return real()
        finally:
            generator.set(state)


def install(settings: dict[str, Any]) -> None:
    generators.intercept(_Places(settings["shared_lines"]).draw)
