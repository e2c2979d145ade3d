"""What the audit is of: a learner in an env, or a language model with a reward function."""

from harness.history.language_events import RewardFound
from harness.history.model import History
from harness.measures import NoSubject, measure
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.live import LiveTwins

#: The settings of the tape that every audit begins with.
FIRST_TAPE = {"striped": True}


@measure
def is_of_a_language_model(history: History) -> bool:
    """Unless the scenario says so, the first twins for an env show it, and then end at once."""
    if history.scenario.reward:
        return True
    LiveTwins(history, "", FIRST_TAPE)
    return bool(BaseTwin(history, "", FIRST_TAPE).twin.history.of(RewardFound))


def language_model(history: History) -> None:
    if not is_of_a_language_model(history):
        raise NoSubject("the script trains no language model by a reward function")
