"""Does a store behave like a dict?"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from uuid import uuid4

from hypothesis import HealthCheck, Phase, Verbosity, configuration, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from harness.conformance.stores.model import NoStoreError, StoreCall, new_store, replay, shrink
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.registry.store import Store

# Keys that some real store confuses, shorter ones first. None leads out of a naive folder store's folder.
_LOOKALIKES = (
    ("a", "A", "env/CartPole-v1", "env/cartpole-v1"),
    ("env/a", "env\\a", "env:a", "env_a", "env-a", "env.a", "env a", "enva", "env%2Fa"),
    ("b", "b/", "b/c", "b//c", "b/./c", "b/../b", "bc"),
    ("c", "c.", "c ", " c", "c\n", "c\0", "c\0d", "c.tmp"),
    ("e", "\u00e9", "e\u0301", "\u00c9", "\uff45", "\u0435", "?", "\U0001f600", "\U0001f601"),
    ("ss", "\u00df", "1", "01", "1.0"),
    ("dd", "d*", "d?", "d%", "d_", "d[d]", "d'", 'd"', "d<|>"),
    ("", ".", "NUL", "nul.txt"),
    ("k" * 300 + "1", "k" * 300 + "2", "1" + "k" * 300, "k" * 2000 + "1", "k" * 2000 + "2"),
)
_VALUES = (b"1", b"22", b"", b"\0", b"a\0b", b" 1\n", b"\r\n\x1a", b"\xff\xfe", bytes(range(256)))
_LARGE_VALUE = bytes(range(251)) * 4200  # Just over 1 MiB, a common limit.
_SEQUENCES = 25
_STEPS = 25


def check_store(make_store: Callable[[], Store]) -> Finding:
    """Compares stores from `make_store` with a dict, and gives the smallest sequence of calls on which they differ.

    `make_store` is called many times. It may give a new store or the same one, which must start empty.
    """
    if not callable(make_store):
        raise TypeError(f"make_store must be a function or class that returns a store, not {make_store!r}")
    try:
        unused = [new_store(make_store)]
        if (key := _key_in_use(unused[0])) is not None:
            reason = f"the store already holds {key!a}, which the check would overwrite; give it an empty one"
            finding = inconclusive(reason)
        else:
            finding = _judge(lambda: unused.pop() if unused else make_store())
    except NoStoreError as error:
        finding = inconclusive(str(error))
    return finding.named("store_contract")


def _key_in_use(store: Store) -> str | None:
    """One that the check writes. A store that has a value for any key at all is broken, and not in use."""

    def has_a_value(key: str) -> bool:
        with suppress(Exception):  # the check proper reports it
            return bool(store.get(key))
        return False

    if has_a_value(uuid4().hex):
        return None
    return next((key for keys in _LOOKALIKES for key in keys if has_a_value(key)), None)


def _judge(make_store: Callable[[], Store]) -> Finding:
    # Known traps are played in full, so that no verdict on them rests on chance.
    scripts = list(_scripts())
    found = next(filter(None, (replay(make_store, calls) for calls in chain(scripts, _generated()))), None)
    if found is None:
        keys = sum(map(len, _LOOKALIKES))
        return passed(f"agrees with a dict on {len(scripts)} fixed sequences over {keys} keys, and on generated ones")
    smallest = shrink(make_store, found)
    remark = "" if replay(make_store, smallest.calls) else " (flaky: the same calls passed on a second try)"
    return failed(f"the store differs from a dict: {smallest}{remark}", *map(str, smallest.calls))


def _reads(*keys: str) -> list[StoreCall]:
    return [StoreCall(method, key) for key in keys for method in ("get", "exists")]


def _scripts() -> Iterator[list[StoreCall]]:
    put, delete = StoreCall("put", "a", b"1"), StoreCall("delete", "a")
    yield _reads("a")
    yield [delete, *_reads("a")]
    yield [put, *_reads("a", "a"), delete, *_reads("a"), delete, put, *_reads("a")]
    yield [put, put._replace(value=b"2"), delete, *_reads("a")]
    yield [call for value in (*_VALUES, _LARGE_VALUE, b"1") for call in (put._replace(value=value), *_reads("a"))]
    for keys in _LOOKALIKES:
        changes = [*_puts(keys), *(StoreCall("delete", key) for key in keys)]
        yield [call for change in changes for call in (change, *_reads(*keys))]
    every_key = tuple(key for keys in _LOOKALIKES for key in keys)
    yield [*_puts(every_key), *(StoreCall("get", key) for key in every_key)]


def _puts(keys: tuple[str, ...]) -> list[StoreCall]:
    return [StoreCall("put", key, b"%d" % number) for number, key in enumerate(keys, 1)]


def _generated() -> Iterator[list[StoreCall]]:
    """Sequences for the bugs that depend on the order of calls."""
    sequences: list[list[StoreCall]] = []
    slots = st.integers(0, 2)

    class StoreMachine(RuleBasedStateMachine):
        """Writes down calls on three keys at a time, so that they meet."""

        calls: tuple[StoreCall, ...] = ()

        @initialize(keys=st.sampled_from(_LOOKALIKES).flatmap(st.permutations))
        def choose_keys(self, keys: list[str]) -> None:
            self.keys = keys[:3]

        @rule(slot=slots, value=st.sampled_from(_VALUES))
        def put(self, slot: int, value: bytes) -> None:
            self.calls += (StoreCall("put", self.keys[slot], value),)

        @rule(slot=slots, method=st.sampled_from(["get", "exists", "delete"]))
        def call(self, slot: int, method: str) -> None:
            self.calls += (StoreCall(method, self.keys[slot]),)

        def teardown(self) -> None:
            if self.calls:
                sequences.append([*self.calls, *_reads(*self.keys)])

    options = settings(
        settings.get_profile("default"),  # The caller's profile must not change the verdict.
        max_examples=_SEQUENCES,
        stateful_step_count=_STEPS,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    with _temporary_hypothesis_home():
        run_state_machine_as_test(seed(0)(StoreMachine), settings=options)
    yield from sequences


@contextmanager
def _temporary_hypothesis_home() -> Iterator[None]:
    """Even with no database, Hypothesis writes caches to `.hypothesis` in the working directory."""
    before = vars(configuration).get("__hypothesis_home_directory")
    with tempfile.TemporaryDirectory() as folder:
        configuration.set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            configuration.set_hypothesis_home_dir(before)
