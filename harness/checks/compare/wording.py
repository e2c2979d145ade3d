"""A difference, and its absence, in words."""

from collections.abc import Iterator

from harness.history.compare_events import Difference, LeaderStopped
from harness.measures.compare.lanes import scored_in
from harness.measures.compare.readings import Reading
from harness.system.words import counted

_SUBJECTS = {
    "reset": "whether env {env} is reset differs",
    "action": "the action for env {env} differs",
    "observation": "an observation of env {env} differs",
    "reward": "a reward of env {env} differs",
    "end": "whether the episode of env {env} ends differs",
    "initial weight": "the initial values of {tensor} differ",
    "weight": "what the script itself does to {tensor} differs",
    "gradient": "the gradient of {tensor} differs",
    "step": "the optimizer's step for {tensor} differs",
    "shape": "the trained weights differ, in {tensor}",
    "updates": "the number of updates differs",
    "error": "only the new side fails",
}


def headline(difference: Difference) -> str:
    words = _SUBJECTS[difference.what].format(env=difference.env, tensor=difference.tensor)
    if difference.what == "error":
        words += f" before update {difference.update:,}, with {difference.new}"
    elif difference.env_step:
        words += f" at its step {difference.env_step:,}, before update {difference.update:,}"
    elif difference.what not in ("initial weight", "shape"):
        words += f" at update {difference.update:,}"
    if difference.share:
        words += f", by {share(difference.share)}"
    elif difference.new and difference.what != "error":
        words += f": {difference.new}, where the old side has {difference.old}"
    return f"on the tape, {words}" if difference.on_tape else words


def details(difference: Difference) -> Iterator[str]:
    if difference.share and difference.new != difference.old:
        yield f"new:      {difference.new}"
        yield f"old:      {difference.old}"
    if difference.rounding:
        yield f"rounding: could explain {share(difference.rounding)}"
    if difference.line:
        yield f"line:     {difference.line}"
    if difference.on_tape:
        yield "so:       a short real run does not come there. Look at the ends of episodes, and at clips and limits"


def sameness(reading: Reading) -> str:
    if reading.closeness == "identical":
        return "identical"
    gap = f"the gradients differ by {share(reading.gap)}, and " if reading.gap else ""
    return f"the same to rounding ({gap}a change of {share(reading.band)} would show)"


def extent(reading: Reading) -> str:
    steps = sum(env.steps for env in reading.traced.envs)
    counts = {"update": reading.updates, "env step": steps, "completion": len(scored_in(reading.lane.old))}
    words = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return f"all {words}" if reading.lane.old.ran_to_end else words


def blind_spots(reading: Reading) -> Iterator[str]:
    if any(stopped.has_a_still_copy for stopped in reading.lane.old.history.of(LeaderStopped)):
        yield "a copy of a trained network had not moved by then, so if it is a target, its rate was not compared"
    if reading.has_a_fickle_rate:
        yield "rounding alone changes this script's learning rate, so the optimizer's steps were not compared"


def share(value: float) -> str:
    return f"{value:.0%}" if value >= 0.1 else f"{value:.1%}" if value >= 0.001 else f"{value:.0e}"
