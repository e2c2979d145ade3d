"""Env creators and policies by name, over a key-value store."""

from harness.registry.default import default_registry, register_env, register_policy
from harness.registry.errors import RegistryError
from harness.registry.folder_store import FolderStore
from harness.registry.lookup import Registry
from harness.registry.ray_store import RayStore
from harness.registry.store import MemoryStore, Store

__all__ = [
    "FolderStore",
    "MemoryStore",
    "RayStore",
    "Registry",
    "RegistryError",
    "Store",
    "default_registry",
    "register_env",
    "register_policy",
]
