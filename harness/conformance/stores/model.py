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


class Mismatch(NamedTuple):
    """The last of `calls` did not do what a dict does."""

    calls: list[StoreCall]
    outcome: str
    raised: bool = False

    def __str__(self) -> str:
        return f"{'; '.join(map(str, self.calls))} {self.outcome}"


class NoStoreError(Exception):
    """`make_store` raised, which says nothing about how a store behaves."""


def new_store(make_store: Callable[[], Store]) -> Store:
    try:
        return make_store()
    except Exception as error:
        raise NoStoreError(f"make_store() raised {describe(error)}") from error


def replay(make_store: Callable[[], Store], calls: list[StoreCall]) -> Mismatch | None:
    """Give the same calls to a store and to a dict, until they differ."""
    store, model = new_store(make_store), dict[str, bytes]()
    try:
        for count, call in enumerate(calls, 1):
            try:
                wrong_answer = _play(call, store, model)
            except Exception as error:
                return Mismatch(calls[:count], f"raised {describe(error)}", raised=True)
            if wrong_answer:
                return Mismatch(calls[:count], wrong_answer)
        return None
    finally:
        for key in model:  # the next store may be a view of the same folder or server
            with suppress(Exception):
                store.delete(key)


def _play(call: StoreCall, store: Store, model: dict[str, bytes]) -> str | None:
    """What was wrong with the store's answer, if anything."""
    if call.value is not None:
        model[call.key] = call.value
        store.put(call.key, call.value)
        return None
    answer = getattr(store, call.method)(call.key)
    if call.method == "delete":
        model.pop(call.key, None)
        return None
    expected = model.get(call.key) if call.method == "get" else call.key in model
    if (answer if call.method == "get" else bool(answer)) != expected:
        return f"returned {_show(answer)}, expected {_show(expected)}"
    return None


def shrink(make_store: Callable[[], Store], mismatch: Mismatch) -> Mismatch:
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
    return leftover is None or leftover.raised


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
