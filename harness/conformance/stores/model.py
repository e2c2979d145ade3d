"""Calls on a store, played against a dict, and cut down when the two disagree."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.registry.errors import describe
from harness.registry.store import Store

_SHRINK_TRIES = 400


class StoreCall(NamedTuple):
    method: str
    key: str
    value: bytes | None = None

    def __str__(self) -> str:
        return f"{self.method}({_show(self.key)}{'' if self.value is None else ', ' + _show(self.value)})"


class MismatchError(Exception):
    """The last of `calls` did not do what a dict does."""

    def __init__(self, calls: Sequence[StoreCall], outcome: str) -> None:
        super().__init__(f"{'; '.join(map(str, calls))} {outcome}")
        self.calls = list(calls)


class NoStoreError(Exception):
    """`make_store` raised, which says nothing about how a store behaves."""


def new_store(make_store: Callable[[], Store]) -> Store:
    try:
        return make_store()
    except Exception as error:
        raise NoStoreError(f"make_store() raised {describe(error)}") from error


class StoreBesideDict:
    """One store and one dict, given the same calls."""

    def __init__(self, make_store: Callable[[], Store]) -> None:
        self._store = new_store(make_store)
        self._model: dict[str, bytes] = {}
        self.calls: list[StoreCall] = []

    def play(self, call: StoreCall) -> None:
        self.calls.append(call)
        if call.value is not None:
            self._model[call.key] = call.value
        try:
            answer = getattr(self._store, call.method)(*(call[1:2] if call.value is None else call[1:]))
        except Exception as error:
            raise MismatchError(self.calls, f"raised {describe(error)}") from error
        if call.method == "delete":
            self._model.pop(call.key, None)
        elif call.method != "put":
            expected = self._model.get(call.key) if call.method == "get" else call.key in self._model
            if (answer if call.method == "get" else bool(answer)) != expected:
                raise MismatchError(self.calls, f"returned {_show(answer)}, expected {_show(expected)}")

    def clean_up(self) -> None:
        """The next store may be a view of the same folder or server."""
        for key in self._model:
            with suppress(Exception):
                self._store.delete(key)


def replay(make_store: Callable[[], Store], calls: Sequence[StoreCall]) -> MismatchError | None:
    comparison = StoreBesideDict(make_store)
    try:
        for call in calls:
            comparison.play(call)
    except MismatchError as mismatch:
        return mismatch
    finally:
        comparison.clean_up()
    return None


def shrink(make_store: Callable[[], Store], mismatch: MismatchError) -> MismatchError:
    """A failure from which no call can be dropped, unless the budget of tries runs out first."""
    budget = _SHRINK_TRIES
    while True:
        for calls in _simpler(mismatch.calls):
            if (budget := budget - 1) < 0:
                return mismatch
            if _starts_empty(make_store, calls) and (smaller := replay(make_store, calls)):
                mismatch = smaller
                break
        else:
            return mismatch


def _starts_empty(make_store: Callable[[], Store], calls: Sequence[StoreCall]) -> bool:
    """What a broken `delete` left in a shared store must not pass for a shorter failure."""
    reads = [StoreCall("get", key) for key in dict.fromkeys(call.key for call in calls)]
    leftover = replay(make_store, reads)
    return leftover is None or leftover.__cause__ is not None


def _simpler(calls: list[StoreCall]) -> Iterator[list[StoreCall]]:
    size = len(calls) // 2
    while size:
        yield from (calls[:start] + calls[start + size :] for start in range(0, len(calls), size))
        size //= 2
    for index, call in enumerate(calls):
        if call.value not in (None, b"1"):
            yield [*calls[:index], call._replace(value=b"1"), *calls[index + 1 :]]


def _show(value: object) -> str:
    # ascii(), because the keys that must stay apart often look the same in print.
    if isinstance(value, str | bytes) and len(value) > 40:
        return f"{value[:8]!a}...{value[-8:]!a} (length {len(value)})"
    return f"{value!a:.200}"
