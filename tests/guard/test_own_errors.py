"""An error in our own code inside the script is ours. The errors that only pass through it stay the script's."""

import pytest

from harness.report.text import describe
from tests.guard.users import STEPS, posix_only, run

# Each script breaks a probe from inside, as an env that we did not foresee would.
BREAK_THE_SCORE = "import faulty_envs.score\nfaulty_envs.score.Score.step = None\n"
SWALLOWING = """
import gymnasium
env = gymnasium.make("CartPole-v1")
for _ in range(30):
    try:
        env.reset()
        env.step(0)
    except Exception:
        pass
"""
IN_A_WORKER = """
import gymnasium
if __name__ == "__main__":
    envs = gymnasium.make_vec("CartPole-v1", 2, vectorization_mode="async")
    envs.reset()
    envs.step([0, 0])
"""
BREAK_THE_FILE_JOURNAL = """
from faulty_envs.probes.listeners import file_journal
file_journal.family = None
try:
    open("last.pt", "w")
except Exception:
    pass
"""


@pytest.mark.parametrize(
    "code",
    [BREAK_THE_SCORE + STEPS, BREAK_THE_SCORE + SWALLOWING, BREAK_THE_SCORE + IN_A_WORKER, BREAK_THE_FILE_JOURNAL],
    ids=["it dies of it", "it swallows it", "in a worker", "in a listener"],
)
def test_our_error_is_inconclusive_and_shows_our_frames(project, code):
    result, _ = run(project, code, faults={"plan": [{"kind": "raise", "n": 20}]})
    assert {check.verdict for check in result.checks} == {"inconclusive"}
    assert "rl-harness itself failed" in result.reason
    assert "faulty_envs/probes/" in describe(result).replace("\\", "/")


ALARM = """
import signal
def give_up(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, give_up)
signal.setitimer(signal.ITIMER_REAL, 0.1)
env.step(0)
"""


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("env.step(7)", "AssertionError"),
        ("env.unwrapped.step()", "TypeError"),
        ("env.reset(no_such_option=1)", "TypeError"),
        ("open('no/such/folder', 'w')", "FileNotFoundError"),
        ("import faulty_envs; faulty_envs.FaultyEnv(env, {}).step(7)", "AssertionError"),
        pytest.param(ALARM, "TimeoutError", marks=posix_only),
    ],
    ids=["a bad action", "no action", "a bad keyword", "a bad path", "inside our wrapper", "its own alarm"],
)
def test_the_scripts_own_error_is_still_its_failure(project, code, error):
    start = "import gymnasium\nenv = gymnasium.make('CartPole-v1')\nenv.reset()\n"
    result, _ = run(project, start + code, faults={"plan": [{"kind": "stall", "n": 1, "seconds": 0.5}]})
    assert result.verdict == "fail"
    assert error in result.reason
