"""Names to env creators and policies."""

import json
from collections.abc import Callable
from typing import Any

from harness.registry import creators, records
from harness.registry.errors import RegistryError, suggest
from harness.registry.references import load_reference
from harness.registry.store import Store

_INDEX = "index"


class Registry:
    """Holds nothing but its store, so it pickles whenever the store does, and is never stale."""

    def __init__(self, store: Store) -> None:
        _check_store_type(store)
        self.store = store

    def register_env(self, name: str, creator: Callable[..., Any]) -> None:
        """`creator` is a function or class that takes no argument or one config. The last registration wins."""
        key = _key("env", name)
        creators.from_callable(name, creator)  # Refuse it here, rather than later in a worker.
        _put(self.store, key, records.pack(key, creator))

    def register_policy(self, name: str, creator: Callable[..., Any]) -> None:
        key = _key("policy", name)
        if not callable(creator):
            raise RegistryError(f"policy {name!r} must be a function or class, not {creator!r}")
        _put(self.store, key, records.pack(key, creator))

    def env(self, name: str) -> creators.EnvCreator:
        """A function from a config to a new env: by registered name, Gymnasium id or `module:attr`, in that order."""
        if (registered := self._registered("env", name)) is not None:
            return creators.from_callable(name, registered)
        if (creator := creators.from_outside(name)) is not None:
            return creator
        near = suggest(name.rpartition(":")[2], [*self._names("env"), *creators.gymnasium_ids()])
        raise RegistryError(f"unknown env {name!r}: not a registered name, a Gymnasium id or 'module:attr'.{near}")

    def policy(self, name: str) -> Any:
        """The object registered under `name`, or else the one that `module:attr` names."""
        if (registered := self._registered("policy", name)) is not None:
            return registered
        if ":" in name:
            return load_reference(name)
        near = suggest(name, self._names("policy"))
        raise RegistryError(f"unknown policy {name!r}: not a registered name or 'module:attr'.{near}")

    def copy_to(self, store: Store) -> None:
        """Copies every entry without unpickling it. With no entries, `store` is not touched."""
        _check_store_type(store)
        for key in _keys(self.store):
            if (record := self.store.get(key)) is not None:
                _put(store, key, records.verify(key, record, self.store))

    def __repr__(self) -> str:
        return f"Registry({self.store!r})"

    def _registered(self, kind: str, name: str) -> Any:
        key = _key(kind, name)
        record = self.store.get(key)
        return None if record is None else records.unpack(key, record, self.store)

    def _names(self, kind: str) -> list[str]:
        return [key.partition("/")[2] for key in _keys(self.store) if key.startswith(f"{kind}/")]


def _key(kind: str, name: object) -> str:
    if isinstance(name, str) and name:
        return f"{kind}/{name}"
    if callable(name):
        label = getattr(name, "__name__", type(name).__name__)
        raise RegistryError(
            f"the {kind} name must be a string, not the {'class' if isinstance(name, type) else 'callable'} {label}. "
            f"Call register_{kind}('my-name', {label}) and use 'my-name', or name it as 'module:attr'."
        )
    raise RegistryError(f"the {kind} name must be a non-empty string, not {name!r}")


def _check_store_type(store: object) -> None:
    if isinstance(store, type):
        raise RegistryError(f"store must be an instance, not the class {store.__name__}")
    if missing := [m for m in ("put", "get", "exists", "delete") if not callable(getattr(store, m, None))]:
        raise RegistryError(f"{store!r} is not a store: it has no {', '.join(missing)}")


def _put(store: Store, key: str, record: bytes) -> None:
    store.put(key, record)
    if not hasattr(store, "keys") and key not in (keys := _keys(store)):
        store.put(_INDEX, json.dumps([*keys, key]).encode())


def _keys(store: Store) -> list[str]:
    """Only listings use the index, so a race between two writers cannot hide a name from a lookup."""
    if hasattr(store, "keys"):
        keys = store.keys()
    else:
        index = store.get(_INDEX)
        try:
            keys = [] if index is None else json.loads(index)
        except (TypeError, ValueError):
            keys = None
        if not isinstance(keys, list):
            raise RegistryError(
                f"the store {store!r} answered key {_INDEX!r} with an empty or damaged value, {index!r:.60}. "
                "Test the store with harness.check_store."
            )
    return [key for key in keys if str(key).startswith(("env/", "policy/"))]
