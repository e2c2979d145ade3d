"""The script's own seeds make a run repeat."""

from harness.checks.compare import wording
from harness.checks.evidence import needs
from harness.history.compare_events import SeedLacking
from harness.history.verdict import Finding, failed, passed
from harness.measures.compare.expectation import is_a_difference_expected
from harness.measures.compare.seeds import HASHES, Repetition, repetition

_OF_A_KIND = {
    "space": ("the {name} space that is sampled at {line}", "call its seed(), as in env.action_space.seed(seed)"),
    "env": ("the env {name}, first used at {line}", "call its reset(seed=seed) once"),
    "generator": ("the generator that is made at {line}", "give it a seed"),
}
_OTHER_CAUSES = "look for the clock, a process id, os.urandom, or threads and actors that race"


@needs(repetition, is_a_difference_expected)
def run_repeats(repeated: Repetition, expects_a_difference: bool) -> Finding:
    reading = repeated.reading
    if not reading.difference:
        reason = f"two runs are {wording.sameness(reading)} through {wording.extent(reading)}"
        return failed(reason) if expects_a_difference else passed(reason)
    named = [_named(source) for source in repeated.unseeded]
    evidence = [f"first:    {wording.headline(reading.difference)}"]
    evidence += [f"so:       {advice}" for _, advice in named] or [f"so:       {_OTHER_CAUSES}"]
    cause = f"nobody seeded {'; nor '.join(name for name, _ in named)}" if named else "no generator is the cause"
    return (passed if expects_a_difference else failed)(f"two runs differ: {cause}", *evidence)


def _named(source: str | SeedLacking) -> tuple[str, str]:
    """What it is, and what to do about it."""
    if isinstance(source, SeedLacking):
        name, advice = _OF_A_KIND[source.kind]
        return name.format(name=source.name, line=source.line), advice
    if source == HASHES:
        return "Python's hashes, which order a set of strings", f"sort the set, or set {HASHES}"
    return f"the global generator of {source.rpartition('.')[0]}", f"call {source}(seed)"
