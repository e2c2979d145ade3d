"""A store that any process on the machine can share."""

import hashlib
import os
from pathlib import Path

from harness.registry.errors import RegistryError
from harness.registry.store import as_value, decode_key, encode_key
from harness.storage.atomic import atomic_write, retry_while_held

_NAME_LENGTH = 32  # Half of the digest leaves more of Windows' 260 characters for the folder.


class FolderStore:
    """One file for each key, in a folder that the first write creates.

    A file is named by its key's hash, so case, separators, reserved names and length mean nothing to
    the file system. Its first line is the key in hex, and the rest is the value.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()  # Workers may have another working directory.

    def put(self, key: str, value: bytes) -> None:
        content = encode_key(key).hex().encode() + b"\n" + as_value(key, value)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._file(key), "wb") as file:
                file.write(content)
        except OSError as error:
            raise RegistryError(f"{self!r} cannot write key {key!r}: {error}") from error

    def get(self, key: str) -> bytes | None:
        entry = self._read(self._file(key), f"key {key!r}")
        return None if entry is None else entry[1]

    def exists(self, key: str) -> bool:
        return self._file(key).is_file()

    def delete(self, key: str) -> None:
        file = self._file(key)
        try:
            retry_while_held(lambda: file.unlink(missing_ok=True), file)
        except OSError as error:
            raise RegistryError(f"{self!r} cannot delete key {key!r}: {error}") from error

    def keys(self) -> list[str]:
        entries = (self._read(file, "an entry") for file in self.path.glob("[0-9a-f]" * _NAME_LENGTH + ".entry"))
        return sorted(entry[0] for entry in entries if entry is not None)

    def __repr__(self) -> str:
        return f"FolderStore({str(self.path)!r})"

    def _file(self, key: str) -> Path:
        return self.path / f"{hashlib.sha256(encode_key(key)).hexdigest()[:_NAME_LENGTH]}.entry"

    def _read(self, file: Path, subject: str) -> tuple[str, bytes] | None:
        try:
            header, newline, value = retry_while_held(file.read_bytes, file).partition(b"\n")
        except FileNotFoundError:
            return None
        except OSError as error:
            raise RegistryError(f"{self!r} cannot read {subject}: {error}") from error
        try:
            key = decode_key(bytes.fromhex(header.decode()))
        except ValueError:
            key = None
        if key is None or not newline or self._file(key) != file:
            raise RegistryError(f"the store {self!r} is damaged: the file {file.name} for {subject} has a bad header")
        return key, value
