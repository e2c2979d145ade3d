"""Read and validate scenarios."""

import os

SUFFIXES = (".scenario.yaml", ".scenario.yml", ".scenario.json")


def is_run_dir(folder: str | os.PathLike[str]) -> bool:
    """A `run.json` alone may be the user's own."""
    return os.path.isfile(os.path.join(folder, "run.json")) and os.path.isdir(os.path.join(folder, "journal"))
