"""Distributed jobs: a process joins one."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing


def _patch_default_group(module: Any) -> None:
    """Not `init_process_group` itself, which the script may hold under a name that it imported before the tap came."""
    real = module._update_default_pg

    def update(group: Any) -> None:
        real(group)
        if group is not None:
            joined.tell(group.rank())

    module._update_default_pg = update


#: Told the process's rank.
joined = Topic(changing("torch.distributed.distributed_c10d", _patch_default_group))
