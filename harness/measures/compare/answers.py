"""What a comparison adds to a result."""

from contextlib import suppress
from typing import Any

from harness.history.model import History, MissingTwin
from harness.measures import NoSubject, Unmeasurable
from harness.measures.compare.decisive import decisive_reading
from harness.measures.compare.options.effects import option_effects


def answers(history: History, is_conclusive: bool) -> dict[str, Any]:
    found: dict[str, Any] = {"closeness": None, "difference": None}
    if history.scenario.each_option:
        found["dead_options"] = None
    if not is_conclusive:
        return found
    if reading := decisive_reading(history):
        found |= {"closeness": reading.closeness, "difference": reading.difference}
    with suppress(NoSubject, Unmeasurable, MissingTwin):
        found["dead_options"] = [outcome.option.name for outcome in option_effects(history).dead]
    return found
