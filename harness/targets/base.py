"""The whole protocol for putting a stack under test."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from harness.history.events import Witness
from harness.scenario.model import Scenario, Section

if TYPE_CHECKING:
    from harness.conformance.log_resume import Logger


class Progress(NamedTuple):
    """Where training stands. Leave out what the stack cannot tell."""

    env_steps: int  # in all
    train_return: float | None = None
    weights_finite: bool | None = None
    restarts: int | None = None  # in all, by the stack's own count


class Target:
    """An adapter. The harness builds it in a supervised process, and calls `start`, `train` in a loop, and `close`.

    Make the envs with `harness.make_env` and `harness.make_eval_env`. Let the stack's errors propagate.
    """

    #: What `algorithm` may be. The first is the default.
    algorithms: ClassVar[tuple[str, ...]] = ("none",)
    #: What the adapter records (see `harness.events`). Each witness lets more checks apply.
    witnesses: ClassVar[tuple[Witness, ...]] = ()
    #: The number that the stack's own messages give to worker 1.
    first_worker: ClassVar[int] = 1

    class Options(Section, frozen=True):
        """The scenario's `options`. Subclass it, with typed fields that have defaults."""

    # Set by the harness before `start`.
    scenario: Scenario
    algorithm: str
    options: Any
    folder: Path  # for the stack's logs and checkpoints
    resuming: bool  # an earlier driver of this run was killed
    _reached: Callable[[str, int | None], object]  # a sync or a save has begun
    _updating: Callable[[], None]  # for a learner that has no torch optimizer to show its updates
    _save_checks: tuple[str, ...] = ()  # what its saver is put to; by default, everything

    def start(self) -> None:
        """Build the stack."""

    def train(self) -> Progress:
        """Run one short iteration, in which the workers sample."""
        raise NotImplementedError(f"{type(self).__name__} must define train()")

    def evaluate(self, episodes: int) -> None:
        """Play that many greedy episodes on envs from `make_eval_env`, which keep the score. Optional."""
        raise NotImplementedError

    def saver(self) -> tuple[Any, Any, Any, Any] | None:
        """The stack's way to save, as the arguments of `check_atomic_save`: save, load, old, new. Optional."""
        return None

    def logger(self) -> "Logger | None":
        """The stack's way to log: a context manager that opens a folder, and gives `write(metrics, step)`. Optional."""
        return None

    def close(self) -> None:
        """Shut the stack down as its users would. Also called after an error, even one in `start`."""

    def _await_restarts(self) -> None:
        """After `pause_s`: wait for the restarts that the stack has begun unasked. The run's deadlines bound it."""
