"""The folders outside the run directory that a script in a scratch folder may write."""

import os
import tempfile
from pathlib import Path
from typing import Any

_CACHES = (
    "~/.cache", "~/Library/Caches", "~/.nv", "~/.triton", "~/.keras", "~/.matplotlib", "~/.config/matplotlib",
    "~/.config/wandb", "~/.local/share/wandb", "~/AppData/Local/matplotlib", "~/AppData/Local/wandb",
)  # fmt: skip
_CACHE_VARIABLES = (
    "XDG_CACHE_HOME", "TORCH_HOME", "TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TRITON_CACHE_DIR", "HF_HOME",
    "MPLCONFIGDIR", "NUMBA_CACHE_DIR", "CUDA_CACHE_PATH", "PYTHONPYCACHEPREFIX",
)  # fmt: skip


def fence_settings(run_folder: Path, project: Path) -> dict[str, Any]:
    """For the file probe. A temporary folder comes with the names now in it, which the script must not touch."""
    caches = [*map(os.path.expanduser, _CACHES), *filter(None, map(os.environ.get, _CACHE_VARIABLES))]
    temporary = {os.path.realpath(folder) for folder in (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm")}
    return {
        "run": str(run_folder),
        "project": str(project),
        "caches": [os.path.realpath(folder) for folder in caches],
        "temp": {folder: os.listdir(folder) for folder in sorted(temporary) if os.access(folder, os.R_OK)},
    }
