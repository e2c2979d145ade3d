"""Do two sides compute the same? They are compared on the real env, and if that shows nothing, on the tape."""

from dataclasses import dataclass

from harness.history import compare_events as ce
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.compare.lanes import Lane, Side, scored_in
from harness.measures.compare.precision import read_finely
from harness.measures.compare.readings import Reading
from harness.measures.compare.tape import read_the_tape


@dataclass(frozen=True)
class Comparison:
    readings: list[Reading]  # of the real env, and of the tape if that was needed and could be played
    tape_obstacle: str | None = None

    @property
    def difference(self) -> ce.Difference | None:
        return self.readings[-1].difference

    @property
    def closeness(self) -> ce.Closeness:
        return self.decisive.closeness

    @property
    def decisive(self) -> Reading:
        return max(self.readings, key=lambda reading: (bool(reading.difference), reading.closeness != "identical"))

    @property
    def is_in_float32(self) -> bool:
        """Though the script asks for less."""
        return any("in_float32" in reading.lane.listeners for reading in self.readings)

    @property
    def draws_otherwise(self) -> bool:
        """The sides had to be given the same random numbers."""
        return any("own_chance" in reading.lane.listeners for reading in self.readings)


@measure
def comparison(history: History) -> Comparison:
    scenario = history.scenario
    if not (scenario.against or scenario.other_command):
        raise NoSubject("no commit or other command was given to compare with")
    return compare(Lane(history, Side()))


def compare(real: Lane) -> Comparison:
    tape = real.on_tape()
    _ = real.old, tape.old, tape.new, real.new, real.placebo  # in this order, two at a time, none waits long
    on_the_env = read_finely(real)
    if on_the_env.difference or not (on_the_env.traced.envs or scored_in(real.old)):
        return Comparison([on_the_env])
    try:
        return Comparison([on_the_env, read_the_tape(on_the_env)])
    except Unmeasurable as obstacle:
        return Comparison([on_the_env], obstacle.args[0])
