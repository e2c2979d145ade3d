"""The folders outside the project that scripts use: the home folder, caches, and the temporary folder."""

import getpass
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

TEMP_VARIABLES = ("TMPDIR", "TEMP", "TMP")
_CACHES = (".cache", ".config", ".local/share", ".local/state", ".keras", "Library/Caches", "AppData/Local")
_CACHE_VARIABLES = (
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "TORCH_HOME", "KERAS_HOME", "UV_CACHE_DIR",
    "HF_HOME", "HF_HUB_CACHE", "HF_DATASETS_CACHE", "HF_MODULES_CACHE", "HF_XET_CACHE", "TRANSFORMERS_CACHE",
)  # fmt: skip
# By the variable that moves each: where the user's own usually lies. Torch's extensions are not shared, since a lock
# that a killed run leaves there would hang the user's own jobs.
_COMPILE_CACHES = {
    "TORCHINDUCTOR_CACHE_DIR": "{temp}/torchinductor_{user}",
    "TRITON_CACHE_DIR": "{home}/.triton/cache",
    "CUDA_CACHE_PATH": "{home}/.nv/ComputeCache",
    "WARP_CACHE_PATH": "{home}/.cache/warp",
    "MESA_SHADER_CACHE_DIR": None,
    "TORCH_EXTENSIONS_DIR": None,
    "NUMBA_CACHE_DIR": None,
}
_ONLY_IF_SET = ("JAX_COMPILATION_CACHE_DIR", "PYTHONPYCACHEPREFIX", "MPLCONFIGDIR")
_FONT_CACHES = (".cache/matplotlib", ".matplotlib")
# Scripts put sockets in the temporary folder, and a socket's whole path may have only about 100 characters.
_LONGEST_TEMP = 30


def users_home() -> Path:
    return Path.home().resolve()


def caches() -> list[Path]:
    """Where libraries keep models, data and settings."""
    return [*(users_home() / name for name in _CACHES), *moved_caches().values()]


def moved_caches() -> dict[str, Path]:
    """By the variable that the user has set."""
    return {name: _resolved(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name)}


def temporary_folders() -> list[Path]:
    named = filter(None, map(os.environ.get, TEMP_VARIABLES))
    return sorted({_resolved(folder) for folder in (tempfile.gettempdir(), *named, "/tmp", "/var/tmp")})


@contextmanager
def private_temp() -> Iterator[Path]:
    """A folder that no other job knows of, so all in it can go afterwards."""
    is_too_long = len(tempfile.gettempdir()) > _LONGEST_TEMP and os.name != "nt" and os.access("/tmp", os.W_OK)
    folder = Path(tempfile.mkdtemp(prefix="rl-", dir="/tmp" if is_too_long else None)).resolve()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def lasting_folder(otherwise: Path) -> Path:
    """The harness's own cache, where there can be one."""
    parent = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or users_home() / ".cache"
    with suppress(OSError):
        (folder := _resolved(parent) / "rl-harness").mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    return otherwise


class CompileCaches(NamedTuple):
    folders: list[Path]
    variables: dict[str, str]


def compile_caches(project: Path, own: Path) -> CompileCaches:
    """The user's own where they have one, so that it stays warm, and otherwise one under `own`."""
    own.mkdir(exist_ok=True)
    valuable = [project, users_home(), *caches(), *temporary_folders()]
    chosen = {}
    for name in [*_COMPILE_CACHES, *filter(os.environ.get, _ONLY_IF_SET)]:
        theirs = _users_compile_cache(name)
        holds_more = theirs is not None and any(folder.is_relative_to(theirs) for folder in valuable)
        chosen[name] = own / name.lower() if theirs is None or holds_more else theirs
    fonts = [folder for name in _FONT_CACHES if (folder := _resolved(users_home() / name)).is_dir()]
    if not fonts and not any(users_home().glob(".config/matplotlib/*")):  # the variable would hide their styles
        chosen.setdefault("MPLCONFIGDIR", own / "matplotlib")
    return CompileCaches([own, *fonts, *chosen.values()], {name: str(folder) for name, folder in chosen.items()})


def _users_compile_cache(name: str) -> Path | None:
    with suppress(OSError, KeyError):  # it cannot be made, or the user has no name
        if given := os.environ.get(name):
            return _made(given)
        if usual := _COMPILE_CACHES[name]:
            folder = _resolved(usual.format(temp=tempfile.gettempdir(), user=getpass.getuser(), home=users_home()))
            return folder if folder.is_dir() else None
    return None


def _made(folder: str) -> Path:
    """The kernel can allow only a folder that exists."""
    _resolved(folder).mkdir(parents=True, exist_ok=True)
    return _resolved(folder)


def _resolved(folder: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(folder)))
