"""A process that dies inside a library that we put offline may have needed its server, as to fetch a model.

Settings: for each such library, the entry of `reach` that would have left it online.
"""

from __future__ import annotations

from faulty_envs import journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners import exceptions


def install(settings: dict[str, str]) -> None:
    def see(error: BaseException) -> None:
        for innermost in own_errors.traces(error)[-1:]:
            library = innermost.tb_frame.f_globals.get("__name__", "").partition(".")[0]
            if library in settings:
                journal.write("connection_stopped", host=settings[library], port=None, by=library, offline=True)

    exceptions.fatal_errors.subscribe(see)
