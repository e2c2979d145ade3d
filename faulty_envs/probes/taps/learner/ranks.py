"""Distributed jobs: a process joins one, and has the ranks keep a network alike."""

from __future__ import annotations

from typing import Any

from faulty_envs.probes.taps.learner import weights
from faulty_envs.probes.taps.learner.topic import Topic, after_method


def _patch_default_group(module: Any) -> None:
    """Not `init_process_group` itself, which the script may hold under a name that it imported before the tap came."""
    real = module._update_default_pg

    def update(group: Any) -> None:
        real(group)
        if group is not None:
            joined.tell(group.rank())

    module._update_default_pg = update


#: Told the process's rank.
joined = Topic(_patch_default_group, "torch.distributed.distributed_c10d")
#: Told each `DistributedDataParallel`, once it is made.
replicated = after_method(lambda torch: torch.nn.parallel.DistributedDataParallel, "__init__")


def shared_weights(wrapper: Any) -> dict[str, weights.Weight]:
    """Those whose gradients it averages, by their names in the network."""
    named = wrapper.module.named_parameters()
    shared = {
        name: tensor for name, tensor in named if tensor.requires_grad and name not in wrapper.parameters_to_ignore
    }
    return {name: weights.meet(tensor) for name, tensor in shared.items()}
