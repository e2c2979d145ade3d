"""What a store is, and the simplest one."""

from typing import Protocol

from harness.registry.errors import RegistryError


class Store(Protocol):
    """Bytes by string key. A store may also have `keys()`, which saves the registry from keeping an index."""

    def put(self, key: str, value: bytes, /) -> object:
        """The last write wins."""

    def get(self, key: str, /) -> bytes | None:
        """`None` for a missing key: `b""` is a value like any other."""

    def exists(self, key: str, /) -> bool: ...

    def delete(self, key: str, /) -> object:
        """Silent for a missing key."""


def encode_key(key: str) -> bytes:
    """Different keys give different bytes, even those with the lone surrogates of an undecodable file name."""
    if not isinstance(key, str):
        raise RegistryError(f"a store's key must be a string, not {key!r}")
    return key.encode("utf-8", "surrogatepass")


def decode_key(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogatepass")


def as_value(key: str, value: bytes) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise RegistryError(f"the value for key {key!r} must be bytes, not {type(value).__name__}")
    return bytes(value)


class MemoryStore:
    """A dict. Another process gets a copy, and sees no later write."""

    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}

    def put(self, key: str, value: bytes) -> None:
        self._values[encode_key(key)] = as_value(key, value)

    def get(self, key: str) -> bytes | None:
        return self._values.get(encode_key(key))

    def exists(self, key: str) -> bool:
        return encode_key(key) in self._values

    def delete(self, key: str) -> None:
        self._values.pop(encode_key(key), None)

    def keys(self) -> list[str]:
        return sorted(map(decode_key, self._values))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"
