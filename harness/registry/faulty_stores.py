"""Stores with one real bug each. `check_store` fails them all; use them to test code that relies on a store."""

import posixpath
import re
import unicodedata

from harness.registry.store import MemoryStore


class EmptyForMissing(MemoryStore):
    """Answers `b""` for a missing key, as a protobuf field without presence does."""

    def get(self, key: str) -> bytes | None:
        return super().get(key) or b""


class MissingForEmpty(MemoryStore):
    """Takes an empty value for a missing one."""

    def exists(self, key: str) -> bool:
        return bool(self.get(key))


class FirstWriteWins(MemoryStore):
    def put(self, key: str, value: bytes) -> None:
        if not self.exists(key):
            super().put(key, value)


class KeepsOldTail(MemoryStore):
    """Overwrites in place, and does not truncate."""

    def put(self, key: str, value: bytes) -> None:
        super().put(key, value + (self.get(key) or b"")[len(value) :])


class TranslatesNewlines(MemoryStore):
    """Opens its files in text mode."""

    def put(self, key: str, value: bytes) -> None:
        super().put(key, value.replace(b"\r\n", b"\n"))


class CutsLargeValues(MemoryStore):
    def put(self, key: str, value: bytes) -> None:
        super().put(key, value[:65535])


class RaisesOnMissingDelete(MemoryStore):
    def delete(self, key: str) -> None:
        if not self.exists(key):
            raise KeyError(key)
        super().delete(key)


class DeletesByPrefix(MemoryStore):
    def delete(self, key: str) -> None:
        for other in self.keys():
            if other.startswith(key):
                super().delete(other)


class StaleCache(MemoryStore):
    """Caches reads, and forgets to drop them on a delete."""

    def __init__(self) -> None:
        super().__init__()
        self._cache: dict[str, bytes | None] = {}

    def put(self, key: str, value: bytes) -> None:
        self._cache.pop(key, None)
        super().put(key, value)

    def get(self, key: str) -> bytes | None:
        return self._cache.setdefault(key, super().get(key))


class _MergesKeys(MemoryStore):
    """Maps keys to names, and some keys to the same one."""

    def _name(self, key: str) -> str:
        return key

    def put(self, key: str, value: bytes) -> None:
        super().put(self._name(key), value)

    def get(self, key: str) -> bytes | None:
        return super().get(self._name(key))

    def exists(self, key: str) -> bool:
        return super().exists(self._name(key))

    def delete(self, key: str) -> None:
        super().delete(self._name(key))


class IgnoresCase(_MergesKeys):
    def _name(self, key: str) -> str:
        return key.lower()


class ReplacesSeparators(_MergesKeys):
    def _name(self, key: str) -> str:
        return re.sub(r"[/\\:]", "_", key)


class NormalizesPaths(_MergesKeys):
    def _name(self, key: str) -> str:
        return posixpath.normpath(key)


class NormalizesUnicode(_MergesKeys):
    def _name(self, key: str) -> str:
        return unicodedata.normalize("NFC", key)


class DropsTrailingDots(_MergesKeys):
    """As Windows does with file names."""

    def _name(self, key: str) -> str:
        return key.rstrip(". ")


class CutsLongKeys(_MergesKeys):
    def _name(self, key: str) -> str:
        return key[:255]


FAULTY_STORES: tuple[type[MemoryStore], ...] = (
    EmptyForMissing,
    MissingForEmpty,
    FirstWriteWins,
    KeepsOldTail,
    TranslatesNewlines,
    CutsLargeValues,
    RaisesOnMissingDelete,
    DeletesByPrefix,
    StaleCache,
    IgnoresCase,
    ReplacesSeparators,
    NormalizesPaths,
    NormalizesUnicode,
    DropsTrailingDots,
    CutsLongKeys,
)
