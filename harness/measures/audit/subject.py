"""What the audit is of: a learner in an env, or a language model with a reward function."""

from harness.history.language_events import RewardFound
from harness.history.model import History
from harness.measures import NoSubject, measure
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.live import LiveTwins

#: The settings of the tape that every audit begins with.
FIRST_TAPE = {"striped": True}


@measure
def first_live_twins(history: History) -> LiveTwins:
    return LiveTwins(history, "", FIRST_TAPE)


@measure
def is_of_a_language_model(history: History) -> bool:
    """Unless the scenario says so, the first frozen twin shows it, and then ends at once."""
    first_live_twins(history)
    return bool(history.scenario.reward or BaseTwin(history, "", FIRST_TAPE).twin.history.of(RewardFound))


def language_model(history: History) -> None:
    if not is_of_a_language_model(history):
        raise NoSubject("the script trains no language model by a reward function")
