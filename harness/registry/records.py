"""The bytes that a registry keeps for one name: magic, format version, SHA-256, and two pickles."""

import hashlib
import pickle
import struct
import sys
import sysconfig
import threading
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from faulty_envs.probes.frames import is_installed
from harness.registry.errors import RegistryError, describe
from harness.registry.store import encode_key

_MAGIC = b"RLHR"
_VERSION = 1
_HEADER = struct.Struct(">4sH32s")
_BY_VALUE_LOCK = threading.Lock()  # cloudpickle's list of by-value modules is global.


def pickled(value: object, by_value: Iterable[ModuleType] = ()) -> bytes:
    """What the modules `by_value` define is copied, for a process that cannot import them."""
    import cloudpickle

    with _BY_VALUE_LOCK:
        already = cloudpickle.list_registry_pickle_by_value()
        modules = [module for module in by_value if module.__name__ not in already]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(value))
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def pack(key: str, value: object) -> bytes:
    """Pickles by reference, which keeps identity, and by value, for a process that cannot import a test module."""
    try:
        by_reference = pickled(value)
    except Exception as error:
        raise RegistryError(f"cannot register {key!r}: workers need it pickled, but {describe(error)}") from error
    try:
        by_value = pickled(value, _uninstalled_modules())
    except Exception:  # It uses a global such as a lock. The reference still works where it can be imported.
        by_value = by_reference
    body = pickle.dumps((by_reference, None if by_value == by_reference else by_value))
    return _HEADER.pack(_MAGIC, _VERSION, _checksum(key, body)) + body


def verify(key: str, record: object, store: object) -> bytes:
    """The record, if it is whole and was written for this key."""
    if not isinstance(record, bytes | bytearray | memoryview):
        problem = f"a {type(record).__name__} in place of bytes"
    elif not (record := bytes(record)):
        problem = "an empty value. A store must answer None, not b'', for a missing key"
    elif len(record) < _HEADER.size or not record.startswith(_MAGIC):
        problem = f"a damaged value: its {len(record)} bytes do not start with a registry header"
    else:
        _, version, checksum = _HEADER.unpack_from(record)
        if version != _VERSION:
            problem = f"a value that is damaged or from another rl-harness: its format is {version}, not {_VERSION}"
        elif checksum != _checksum(key, record[_HEADER.size :]):
            problem = "a damaged value, or that of another key: the checksum does not match"
        else:
            return record
    raise RegistryError(
        f"the store {store!r} answered key {key!r} with {problem}. Test the store with harness.check_store."
    )


def unpack(key: str, record: object, store: object) -> Any:
    by_reference, by_value = pickle.loads(verify(key, record, store)[_HEADER.size :])
    try:
        try:
            return pickle.loads(by_reference)
        except (ImportError, AttributeError):
            if by_value is None:
                raise
            return pickle.loads(by_value)
    except Exception as error:
        raise RegistryError(f"{key!r} is stored whole, but this process cannot load it: {describe(error)}") from error


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(encode_key(key)).digest() + body).digest()


def _uninstalled_modules() -> list[ModuleType]:
    """The user's own source files, which another process may not have on its path."""
    standard_library = sysconfig.get_path("stdlib")
    return [
        module
        for name, module in sys.modules.copy().items()
        if type(module) is ModuleType  # Looking into a lazy module would import it.
        and vars(module).get("__name__") == name
        and name.partition(".")[0] not in {"harness", "faulty_envs", *sys.stdlib_module_names}
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and not file.startswith(standard_library)
        and not is_installed(file)
    ]
