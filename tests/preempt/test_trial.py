"""Real scripts, really interrupted. Each start imports torch, so most cases are recorded, or nightly."""

import sys

import pytest

import harness
from tests.preempt import cases
from tests.preempt.cases import failures

KILL = {"kind": "kill", "at": "update", "n": 23}


@pytest.mark.needs_torch
def test_a_sound_script_passes_at_the_points_that_are_picked_and_its_real_checkpoint_is_safe(cli, write, tmp_path):
    write("train.py", cases.SCRIPT.read_text())
    real = write("out/last.pt", "yesterday's")
    done = cli("preempt", "--json", "--out", tmp_path / "results", "--", "python", "train.py")
    [result] = done.lines
    others = {check["name"]: check["verdict"] for check in result["checks"] if check["verdict"] != "pass"}
    assert others == dict.fromkeys(("replay_kept", "signal_arrives", "survives_lost_rank"), "not_applicable")
    assert result["faults_fired"] == {"kill": 3, "preempt": 1, "disk_full": 1}
    assert "life 2: start again after kill at update" in done.stderr
    assert real.read_text() == "yesterday's"
    cli("report", result["run_dir"])
    page = (tmp_path / result["run_dir"] / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("life 6", "saved out/last.pt at update 10", "went on from update"))


@pytest.mark.needs_torch
def test_the_probes_see_every_kind_of_loss(tmp_path):
    """That each fails its own check alone is tested on recordings."""
    broken = [cases.BROKEN[name] for name in ("critic", "optimizer", "lambda", "normaliser", "wipes-log")]
    found = failures(cases.run(tmp_path, " ".join(options for options, _, _ in broken), KILL))
    assert list(found) == [check for _, check, _ in broken]
    assert all(words in found[check] for _, check, words in broken), found


@pytest.mark.needs_torch
def test_a_compiled_target_that_is_never_loaded_is_named_beside_weights_in_half_precision(tmp_path):
    options = "--run compiled --resume forget --precision float16"
    found = failures(cases.run(tmp_path, options, KILL, script=cases.WITH_A_COPY))
    assert list(found) == ["resumes"]
    assert "4 of 13 tensors are not those of update 20, as the rest are: target.0.weight" in found["resumes"]


@pytest.mark.needs_torch
def test_a_save_in_place_fails_under_pytest_and_prints_its_plan(pytester):
    pytester.makefile(".py", train=cases.SCRIPT.read_text())
    plan = "[{kind: disk_full, at: save, n: 2, stage: write, file: 'last.pt'}]"
    scenario = f"trial: preempt\ncommand: python train.py --no-env --bug in-place\nfaults: {{plan: {plan}}}"
    pytester.makefile(".scenario.yaml", resume=scenario)
    done = pytester.runpytest()
    done.assert_outcomes(failed=1)
    assert "FAIL saves_atomically: after disk_full in save 2" in done.stdout.str()
    assert "FAIL resumes" not in done.stdout.str()
    assert plan in done.stdout.str()


@pytest.mark.needs_torch
def test_a_script_that_saves_only_on_sigterm_is_judged_by_that_and_resumes_by_its_own_command(tmp_path):
    options = "--no-env --every 0 --on-sigterm --bug colon" if sys.platform != "win32" else "--every 0 --on-sigterm"
    options += " --out {work}"
    again = f"python train.py {options}"
    result = cases.run(tmp_path, f"{options} --bug never-loads", KILL | {"kind": "preempt"}, resume_command=again)
    assert result.verdict == "pass"
    assert "no work lost. It was seen to save only on SIGTERM" in result.check("resumes").reason
    if sys.platform != "win32":
        assert result.check("portable_paths").reason.startswith("warning: Windows refuses the name 'pkg:Maze'")


TWO_WORKERS = """
import multiprocessing

def work(opened, turn, number):
    with open("episodes.csv", "w") as log:
        opened.wait()
        with turn:
            print(f"worker,return\\n{number},1.5", file=log, flush=True)

if __name__ == "__main__":
    shared = multiprocessing.Barrier(2), multiprocessing.Lock()
    workers = [multiprocessing.Process(target=work, args=(*shared, number)) for number in (1, 2)]
    [worker.start() for worker in workers], [worker.join() for worker in workers]
"""


def run(write, tmp_path, code, **keys):
    command = [sys.executable, str(write("home/train.py", code))]
    return harness.run({"trial": "preempt", "command": command, **keys}, out=tmp_path / "out")


@pytest.fixture
def at_home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")


@pytest.mark.usefixtures("at_home")
def test_two_workers_that_write_one_log_overwrite_each_other(write, tmp_path):
    assert failures(run(write, tmp_path, TWO_WORKERS)) == {
        "logs_kept": "two writers share episodes.csv, and overwrite each other's rows"
    }


@pytest.mark.usefixtures("at_home")
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("print('no torch')", "no step of a torch optimizer"),
        ("raise KeyError('lr')", "ended with KeyError: 'lr' before any fault"),
        ("import os; open(os.environ['ELSEWHERE'], 'w')", "{work}"),
    ],
)
def test_with_nothing_to_judge_it_says_why(write, tmp_path, monkeypatch, code, words):
    monkeypatch.setenv("ELSEWHERE", str(write("elsewhere/last.pt", "yesterday's")))
    result = run(write, tmp_path, code)
    assert result.verdict == "inconclusive"
    assert words in result.reason


@pytest.mark.usefixtures("at_home")
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"faults": {"p_crash": 0.1}}, "faults: trial: preempt takes only a `plan`"),
        ({"faults": {"plan": [{"kind": "kill"}]}}, r"plan\[0\].at: .* no fault at step"),
        ({"faults": {"plan": [{"kind": "held", "at": "update"}]}}, "held cannot happen at update"),
        ({"faults": {"plan": [{"kind": "held", "at": "save", "stage": "write"}]}}, "held cannot happen at write"),
        ({"faults": {"plan": [KILL | {"stage": "write"}]}}, "stage: needs `at: save`"),
        ({"faults": {"plan": [KILL | {"worker": 1}]}}, "hits the whole script"),
        ({"faults": {"plan": [KILL | {"life": 2}]}}, "right after the entry that ends life 1"),
        ({"faults": {"plan": [KILL | {"kind": "preempt", "rank": 1}]}}, "rank: needs `kind: kill`"),
        ({"faults": {"plan": [KILL | {"kind": "freeze"}]}}, "rank: is needed with freeze"),
        ({"signal": "SIGKILL"}, "signal: .*SIGTERM"),
        ({"signal_to": "job", "trial": "faults"}, "signal_to: is read only by trial: preempt"),
        ({"faults": {"plan": [KILL]}, "trial": "faults"}, "needs `trial: preempt`"),
    ],
)
def test_a_plan_that_cannot_be_followed_is_bad_input(write, tmp_path, keys, words):
    with pytest.raises(harness.ScenarioError, match=words):
        run(write, tmp_path, "", **keys)
