"""Each call of a reward function. It scores one completion, or many."""

from __future__ import annotations

import functools
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.taps.patching import Topic
from faulty_envs.probes.taps.rewards import results

_LONGEST_LIST = 2**14  # of completions, or of tokens


class Scorers:
    """The functions whose weighted sum is the reward. Each scores every completion, in the same order."""

    def __init__(self, name: str, weights: list[float]) -> None:
        self.name, self.weights = name, weights
        self.heaviest = weights.index(max(weights))
        self._counts, self._lock = [0] * len(weights), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_this_process, (self.name, self.weights)

    def take_numbers(self, scorer: int, count: int) -> range:
        with self._lock:
            self._counts[scorer] += count
            return range(self._counts[scorer] - count, self._counts[scorer])

    def give_up_the_batch(self) -> None:
        """One has raised an error, so the others will not come to these completions."""
        with self._lock:
            self._counts = [max(self._counts)] * len(self._counts)


class Scoring:
    """One call that has returned. The script gets `rewards`, which a listener may change."""

    def __init__(self, scorers: Scorers, scorer: int, given: list[Any], rewards: list[results.Reward]) -> None:
        self.scorers, self.scorer, self._given, self.rewards = scorers, scorer, given, rewards
        #: Of the completions, counted from 0 in this process.
        self.numbers = scorers.take_numbers(scorer, len(rewards))

    @property
    def is_of_the_heaviest(self) -> bool:
        return self.scorer == self.scorers.heaviest

    def checksums(self) -> list[int]:
        """Of what the function was given for each completion."""
        count, given = len(self.rewards), [_plain(argument) for argument in self._given]
        if count == 1:
            return [_checksum(given)]
        columns = [column for argument in given if (column := _one_for_each(argument, count))]
        return [_checksum([column[index] for column in columns]) for index in range(count)]


#: Told the `Scorers`, before their first call.
found = Topic()
#: Told the `Scoring`. A listener may raise an error, which the script then gets from its function.
scored = Topic()
#: Set by a listener that may not return. That must not hold up an event loop, whose timeouts would then never come.
may_block = threading.Event()

_thread = threading.local()
_announced: dict[str, Scorers] = {}


def is_scoring() -> bool:
    """A network that runs now is a judge, and not the policy."""
    return getattr(_thread, "is_scoring", False)


def announce(name: str, weights: list[float]) -> Scorers:
    scorers = _announced[name] = Scorers(name, weights)
    journal.write("reward_found", name=name)
    with own_errors.reported():
        found.tell(scorers)
    return scorers


def _of_this_process(name: str, weights: list[float]) -> Scorers:
    return _announced.get(name) or announce(name, weights)


def watched(function: Callable[..., Any], scorers: Scorers, scorer: int = 0) -> Callable[..., Any]:
    """cloudpickle copies a function of the script itself with all that it names, so these name no state of ours."""
    watcher = _Watcher(function, scorers, scorer)

    def call(*arguments: Any, **keywords: Any) -> Any:
        return watcher.call(arguments, keywords)

    async def call_and_wait(*arguments: Any, **keywords: Any) -> Any:
        return await watcher.call_and_wait(arguments, keywords)

    return functools.wraps(function)(call_and_wait if _is_asynchronous(function) else call)


class _Watcher:
    def __init__(self, function: Callable[..., Any], scorers: Scorers, scorer: int) -> None:
        self._function, self._scorers, self._scorer = function, scorers, scorer

    def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if is_scoring():
            return self._function(*arguments, **keywords)
        _thread.is_scoring = True
        try:
            return self._tell([*arguments, *keywords.values()], self._function(*arguments, **keywords))
        except BaseException:
            self._scorers.give_up_the_batch()
            raise
        finally:
            _thread.is_scoring = False

    async def call_and_wait(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        try:
            result = await self._function(*arguments, **keywords)
            telling = functools.partial(self._tell, [*arguments, *keywords.values()], result)
            return await _in_a_thread(telling) if may_block.is_set() else telling()
        except BaseException:
            self._scorers.give_up_the_batch()
            raise

    def _tell(self, given: list[Any], result: Any) -> Any:
        with own_errors.reported():
            if not (rewards := results.read(result)):
                return result
            scoring = Scoring(self._scorers, self._scorer, given, list(rewards))
            scored.tell(scoring)
            return result if scoring.rewards == rewards else results.write(result, scoring.rewards)


def _is_asynchronous(function: Any) -> bool:
    from inspect import iscoroutinefunction

    while isinstance(function, functools.partial):
        function = function.func
    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


def _in_a_thread(work: Callable[[], Any]) -> Any:
    """A daemon, since Python would wait at its exit for one of an executor's that hangs."""
    from asyncio import wrap_future
    from concurrent.futures import Future

    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return wrap_future(future)


def _plain(value: Any) -> Any:
    """Text, numbers and lists of them. Any other object is left out, as is a whole data set."""
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple, Mapping)):
        if len(value) > _LONGEST_LIST:
            return None
        return [_plain(part) for part in (value.values() if isinstance(value, Mapping) else value)]
    with suppress(AttributeError, TypeError):
        return value.tolist() if max(value.shape, default=0) <= _LONGEST_LIST else None
    return None


def _one_for_each(value: Any, count: int) -> list[Any] | None:
    """A list may hold them by prompt."""
    while isinstance(value, list) and 0 < len(value) < count and all(isinstance(part, list) for part in value):
        value = [item for part in value for item in part]
    return value if isinstance(value, list) and len(value) == count else None


def _checksum(value: Any) -> int:
    return zlib.crc32(ascii(value).encode())
