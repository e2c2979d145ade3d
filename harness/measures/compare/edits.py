"""Which of the changed lines were run."""

from dataclasses import dataclass

from harness.history.compare_events import EditedFile, EditsFound, LineRan
from harness.history.model import History
from harness.measures import measure
from harness.measures.compare.comparison import comparison


@dataclass(frozen=True)
class EditedLines:
    file: EditedFile
    was_loaded: bool
    run: list[int]
    not_run: list[int]


@measure
def edited_lines(history: History) -> list[EditedLines]:
    twins = [twin for reading in comparison(history).readings for twin in (reading.lane.old, reading.lane.new)]
    ran = {(event.file, event.line) for twin in twins for event in twin.history.of(LineRan)}
    edited = []
    for file in (file for edits in history.of(EditsFound) for file in edits.files):
        run = [line for line in file.lines if (file.checksum, line) in ran]
        not_run = [line for line in file.lines if line not in run]
        edited.append(EditedLines(file, (file.checksum, 0) in ran, run, not_run))
    return edited
