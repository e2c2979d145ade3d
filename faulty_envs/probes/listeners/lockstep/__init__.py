"""Run two versions of a script in lockstep, one after the other.

The *leader* writes a trace of each env's steps, and of each weight's gradients and steps. A *follower* journals how
far its own are from those, and then goes on with the leader's. So rounding cannot grow, and each update is compared on
its own. Settings:

- `lead`: write a trace, as far as `Extent` says
- `follow`: the folder of the leader's trace
- `follow_envs`: the same for a leader, which gives its envs the actions of an earlier one
- `hurry`: short steps are made longer, so that a few updates reach what a long run would, such as a clip
- `shake`: each weight is moved by this share as an optimizer takes it on
"""

from __future__ import annotations

import functools
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.listeners.lockstep import draws, envs, extent, learner, trace
from faulty_envs.probes.taps import envs as env_tap
from faulty_envs.probes.taps import generators
from faulty_envs.probes.taps.learner import optimizers, steps, tokens, views
from faulty_envs.probes.taps.rewards import calls


def install(settings: dict[str, Any]) -> None:
    generators.follow()
    leads, followed = "lead" in settings, settings.get("follow")
    env_tap.on_use(envs.Envs(leads, followed or settings.get("follow_envs")).watcher_for)
    hurries = settings.get("hurry", False)
    side: learner.Side
    if leads:
        side = learner.Leader(extent.Extent(**settings["lead"]), hurries)
    else:
        side = learner.Follower(trace.Trace(settings["follow"], trace.WEIGHTS), hurries)
    drawn = draws.Draws(followed)
    tokens.drawn.subscribe(drawn.lead if leads else drawn.follow)
    calls.scored.subscribe(_journal_scoring)
    steps.gradients_ready.subscribe(side.see_gradients)
    steps.step_taken.subscribe(side.see_step)
    if share := settings.get("shake"):
        optimizers.made.subscribe(functools.partial(_shake, share))


def _journal_scoring(scoring: calls.Scoring) -> None:
    if scoring.is_of_the_heaviest:
        journal.write("completions_scored", checksums=scoring.checksums())


def _shake(share: float, optimizer: Any) -> None:
    for tensor in optimizers.tensors_of(optimizer):
        views.shake(tensor, share)
