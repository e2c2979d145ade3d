"""What the scenario expects of a comparison."""

from harness.history.model import History


def is_a_difference_expected(history: History) -> bool:
    return history.scenario.expect.updates == "different"
