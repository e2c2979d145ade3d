"""A short name for the values of some arrays, for journals to compare."""

import hashlib
from typing import Any


def fingerprint(*arrays: Any) -> str:
    return hashlib.blake2b(b"".join(array.tobytes() for array in arrays), digest_size=8).hexdigest()
