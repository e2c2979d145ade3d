"""The two sides compute the same, or with `expect.updates: different`, they do not."""

from collections.abc import Iterator
from itertools import groupby

from harness.checks.compare import wording
from harness.checks.evidence import needs
from harness.history.verdict import Finding, failed, passed
from harness.measures.compare.comparison import Comparison, comparison
from harness.measures.compare.edits import EditedLines, edited_lines
from harness.measures.compare.expectation import is_a_difference_expected
from harness.system.words import counted

_PLACES_SHOWN = 6


@needs(comparison, edited_lines, is_a_difference_expected)
def updates_as_expected(compared: Comparison, edits: list[EditedLines], expects_a_difference: bool) -> Finding:
    if difference := compared.difference:
        run = [place for edit in edits for place in _places(edit, edit.run)]
        evidence = [*wording.details(difference), *([f"changed:  {_some(run)}"] if run else [])]
        if difference.what == "error":
            return failed(wording.headline(difference), *evidence, compared.decisive.lane.new.output)
        return (passed if expects_a_difference else failed)(wording.headline(difference), *evidence)

    not_run = [place for edit in edits for place in _places_not_run(edit)]
    summary = "; ".join(_summary(compared, sum(len(edit.not_run) for edit in edits), not_run))
    evidence = [f"not run:  {place}" for place in not_run] if len(not_run) > _PLACES_SHOWN else []
    if expects_a_difference:
        return failed(f"the change had no effect: {summary}", *evidence)
    return passed(summary, *evidence)


def _summary(compared: Comparison, count_not_run: int, not_run: list[str]) -> Iterator[str]:
    real, *tape = compared.readings
    on_tape = "".join(f", and {counted(reading.updates, 'update')} on the tape" for reading in tape)
    yield f"{wording.sameness(compared.decisive)} through {wording.extent(real)}{on_tape}"
    if compared.is_in_float32:
        yield "that is with both sides in float32, since half precision would hide most changes"
    if compared.draws_otherwise:
        yield "that is given the same random numbers: the new side draws them otherwise, so seeded runs will part"
    if not_run:
        yield f"no run executed {counted(count_not_run, 'changed line')}: {_some(not_run)}"
    yield from wording.blind_spots(real)
    if compared.tape_obstacle:
        yield f"the tape could not be used: {compared.tape_obstacle}"


def _places_not_run(edit: EditedLines) -> list[str]:
    return _places(edit, edit.not_run) if edit.was_loaded else [f"{edit.file.path} (never loaded)"]


def _places(edit: EditedLines, lines: list[int]) -> list[str]:
    """Neighbours are joined, as in `train.py:41-43`."""
    places = []
    for _, numbered in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in numbered)
        places.append(f"{edit.file.path}:{first}{f'-{rest[-1]}' if rest else ''}{' (deleted)' * edit.file.is_old}")
    return places


def _some(places: list[str]) -> str:
    more = len(places) - _PLACES_SHOWN
    return ", ".join(places[:_PLACES_SHOWN]) + (f", and {more} more" if more > 0 else "")
