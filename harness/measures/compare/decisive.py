"""The reading that a verdict rests on, whichever question was asked."""

from contextlib import suppress

from harness.history.model import History, MissingTwin
from harness.measures import NoSubject, Unmeasurable
from harness.measures.compare.comparison import comparison
from harness.measures.compare.readings import Reading
from harness.measures.compare.seeds import repetition


def decisive_reading(history: History) -> Reading | None:
    with suppress(NoSubject, Unmeasurable, MissingTwin):
        return comparison(history).decisive
    with suppress(NoSubject, Unmeasurable, MissingTwin):
        return repetition(history).reading
    return None
