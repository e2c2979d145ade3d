"""A store that every node of a Ray cluster shares."""

from typing import Any

from harness.registry.errors import RegistryError
from harness.registry.store import as_value, decode_key, encode_key

_PREFIX = b"key/"  # Gives the empty key a name, and the listing something to match.


class RayStore:
    """The key-value store of the cluster that this process is connected to, directly or through Ray Client.

    Entries last as long as the cluster, and all jobs that use the same `namespace` share them.
    """

    def __init__(self, namespace: str = "rl-harness") -> None:
        # Ray joins the namespace and the key with a colon, so "a:b" would overlap "a".
        if not isinstance(namespace, str) or not namespace or ":" in namespace:
            raise RegistryError(f"namespace must be a non-empty string without ':', not {namespace!r}")
        self.namespace = namespace

    def put(self, key: str, value: bytes) -> None:
        self._kv()._internal_kv_put(_raw(key), as_value(key, value), overwrite=True, namespace=self.namespace)

    def get(self, key: str) -> bytes | None:
        value: bytes | None = self._kv()._internal_kv_get(_raw(key), namespace=self.namespace)
        return value

    def exists(self, key: str) -> bool:
        return bool(self._kv()._internal_kv_exists(_raw(key), namespace=self.namespace))

    def delete(self, key: str) -> None:
        self._kv()._internal_kv_del(_raw(key), namespace=self.namespace)

    def keys(self) -> list[str]:
        found = self._kv()._internal_kv_list(_PREFIX, namespace=self.namespace)
        return sorted(decode_key(raw.removeprefix(_PREFIX)) for raw in found)

    def __repr__(self) -> str:
        return f"RayStore({self.namespace!r})"

    def _kv(self) -> Any:
        """Ray has no public API for its store; this is the one that Tune and Serve use."""
        try:
            import ray
            from ray.experimental import internal_kv
        except ImportError as error:
            raise RegistryError("RayStore needs Ray: pip install 'rl-harness[ray]'") from error
        # Asked first, because some of Ray's calls would start a cluster of their own.
        if not ray.is_initialized():
            raise RegistryError(f"{self!r} has no cluster: call ray.init() first")
        return internal_kv


def _raw(key: str) -> bytes:
    return _PREFIX + encode_key(key)
