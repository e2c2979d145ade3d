"""Why a script's reward function shows nothing."""

from harness.history.language_events import RewardFound
from harness.history.model import History


def why_nothing_was_scored(history: History) -> str:
    if found := history.last(RewardFound):
        return f"the script never called {found.name}, or that gave no number, list or tensor"
    module, _, function = str(history.scenario.reward).partition(":")
    return f"the script never defined {function} at the top level of a module {module}; look at `reward`"
