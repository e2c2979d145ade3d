import shutil
import traceback

import pytest

import harness
from faulty_envs import effects
from harness.history.verdict import failed, not_applicable, passed
from harness.report.frames import without_our_frames
from harness.report.text import describe, printable
from harness.trials.result import RunResult
from tests.conftest import ROOT

HOSTILE = "a\n::error::b\x1b[2J\r##[error]c\u202e"


def result(tmp_path, *checks, name="s"):
    figures = {"seconds": 1, "env_steps": 1, "eval_return": None, "faults_fired": {}, "restorations": {}}
    return RunResult(scenario=name, seed=0, verdict=harness.Verdict.FAIL, run_dir=tmp_path, checks=checks, **figures)


def steers(text):
    commands = [line for line in text.splitlines() if line.lstrip().startswith("::") or "##[" in line]
    return commands or not text.replace("\n", "").isprintable()


def a_traceback():
    try:
        effects.raise_error("the cause", 0)
    except Exception:
        return traceback.format_exc()


def test_what_did_not_apply_and_our_frames_wait_for_verbose(tmp_path):
    checks = failed("broke", a_traceback()).named("a"), passed("fine").named("b"), not_applicable("no").named("c")
    brief, verbose = (describe(result(tmp_path, *checks), True, verbose) for verbose in (False, True))
    for words in ("FAIL a: broke", "in a_traceback", "EnvError: the cause", "PASS b: fine"):
        assert words in brief
        assert words in verbose
    for words in ("N/A c: no", "effects.py", "raise EnvError"):
        assert words not in brief
        assert words in verbose
    assert "more:   rl-harness check -v " in brief


def test_frames_are_ours_by_their_place_in_the_package():
    text = r"""Traceback (most recent call last):
  File "C:\elsewhere\site-packages\harness\runner\driver.py", line 9, in _drive
    training.run()
WorkerFailedError: worker 1 failed
  | Traceback (most recent call last):
  |   File "/project/harness/my_env.py", line 3, in step
  |     return inner.step(action)
  |   File "/lib/faulty_envs/effects.py", line 16, in raise_error
  |     raise EnvError(message)
  |     ^^^^^^^^^^^^^^^^^^^^^^^
  | EnvError: the cause""".splitlines()
    assert without_our_frames(text) == [*text[3:7], text[-1]]


def test_a_users_text_steers_neither_a_terminal_nor_a_ci_service(tmp_path):
    hostile = HOSTILE + "\ud800"
    for verbose in (False, True):
        text = describe(result(tmp_path, failed(hostile, hostile, "\t::warning::d"), name=hostile), verbose=verbose)
        assert not steers(text.replace("\t", " "))
        assert text.startswith(r"FAIL a\n::error::b\x1b[2J")
    assert printable("tests/a.py::test ## café 🙂") == "tests/a.py::test ## café 🙂"


def test_a_hostile_name_stays_text_in_every_command(cli, write, pytester):
    keys = {
        "name": HOSTILE,
        "algorithm": "none",
        "workers": 1,
        "budget": {"env_steps": 10},
        "faults": {"p_crash": 1e-9},
    }
    file, bad_key = write("s.scenario.json", keys), write("bad.scenario.json", keys | {HOSTILE: 1})
    for done in (cli("run", file, status=3), cli("list", file), cli("list", bad_key, status=2)):
        assert not steers(done.stdout + done.stderr)
    for each in (file, bad_key):
        shutil.copy(each, pytester.path)
    listed = pytester.runpytest_subprocess("--collect-only", "-q").stdout.str()
    assert "s.scenario.json::a" in listed
    assert "unknown key" in listed
    assert not steers(listed)


@pytest.mark.parametrize("run", ["pass-0", "fail-0"])
def test_check_is_brief_unless_verbose(cli, run):
    path, status = ROOT / "tests/released/0.1.0" / run, int(run == "fail-0")
    brief, verbose = (cli("check", path, *flags, status=status).stdout for flags in ([], ["-v"]))
    assert "N/A" in verbose
    assert [words for words in ("N/A", "driver.py", "note:") if words in brief] == []
