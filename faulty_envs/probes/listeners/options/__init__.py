"""Find a script's options, change some as its user would, and journal what it does besides learning. Settings:

- `command`: how to change the words that the script is started with, as `command.change` takes it
- `files`: by the name of a file of settings, the bytes to read in its place, as Latin-1
- `survey`: also journal the constants that the user's code compares things with
- `most_steps`: the twin is ended once a process's envs have taken so many
- `pause`: seconds to wait at the first update, so that every time which the script prints is another
- `gpu`: the user's code is told that there is one
"""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.listeners.options import (
    command,
    doings,
    of_argparse,
    of_click,
    of_hydra,
    of_tyro,
    settings_files,
)


def install(settings: dict[str, Any]) -> None:
    command.change(settings.get("command"))
    for library in (of_argparse, of_click, of_hydra, of_tyro):
        library.attach()
    settings_files.attach(settings.get("files", {}))
    doings.attach(settings)
