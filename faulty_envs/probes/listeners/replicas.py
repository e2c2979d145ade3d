"""Journal a digest of each weight that the ranks must hold alike, so that ranks which drift apart can be found."""

from __future__ import annotations

from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps.learner import digests, gradients, optimizers, ranks
from faulty_envs.probes.taps.learner.weights import Weight


class _Replicas:
    def __init__(self) -> None:
        self._networks: list[dict[str, Weight]] = []  # in the same order in every rank
        self._steps = self._steps_journalled = 0

    def note_network(self, wrapper: Any) -> None:
        self._networks.append(ranks.shared_weights(wrapper))

    def note_step(self, optimizer: Any) -> None:
        self._steps += 1

    def write(self, call: gradients.Backward) -> None:
        """Not right after the step, since a sharded optimizer has yet to send its part to the other ranks."""
        if self._steps == self._steps_journalled:
            return
        self._steps_journalled = self._steps
        for number, network in enumerate(self._networks):
            found = {name: digests.of_tensor(weight.tensor) for name, weight in network.items()}
            journal.write("replica_digested", network=number, steps=self._steps, digests=found)


def install(settings: dict[str, Any]) -> None:
    replicas = _Replicas()
    ranks.replicated.subscribe(replicas.note_network)
    optimizers.step_ended.subscribe(replicas.note_step)
    gradients.asked.subscribe(replicas.write)
