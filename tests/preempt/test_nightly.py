"""Every sound and broken script at the points that are picked, and the other kinds of fault."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from tests.preempt import cases
from tests.preempt.cases import failures

pytestmark = [pytest.mark.nightly, pytest.mark.needs_torch]

IN_A_SAVE = {"at": "save", "n": 2}


def needs_what_it_imports(options):
    if "--saver folder" in options:
        pytest.importorskip("safetensors")


@pytest.mark.repeats
@pytest.mark.parametrize("attempt", range(20))
@pytest.mark.parametrize("name", cases.TEN_SOUND)
def test_a_sound_script_passes_every_time(tmp_path, name, attempt):
    script, options = cases.TEN_SOUND[name]
    if sys.platform == "win32" and name in ("td3", "saved-by-a-process"):
        pytest.skip("the script makes a link, or forks")
    result = cases.run(tmp_path, options, script=script)
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("name", [name for name in cases.SOUND if name not in cases.TEN_SOUND])
def test_another_sound_script_passes(tmp_path, name):
    needs_what_it_imports(cases.SOUND[name])
    result = cases.run(tmp_path, cases.SOUND[name])
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("name", cases.BROKEN)
def test_a_broken_script_fails_its_own_check_alone(tmp_path, name):
    options, check, words = cases.BROKEN[name]
    needs_what_it_imports(options)
    found = failures(cases.run(tmp_path, options))
    assert list(found) == [check]
    assert words in found[check]


def test_what_a_broken_save_lost_is_not_blamed_on_the_next_kill(tmp_path):
    plan = [{"kind": "kill", "at": "save", "n": 2, "stage": "rename"}, {"kind": "kill", "at": "update", "life": 2}]
    assert list(failures(cases.run(tmp_path, "--bug removes-first", *plan))) == ["saves_atomically"]


def with_a_copy(tmp_path, options):
    kill = {"kind": "kill", "at": "update", "n": 65}
    return cases.run(tmp_path, options, kill, script=cases.WITH_A_COPY, budget={"seconds": 40})


@pytest.mark.parametrize("name", cases.SOUND_WITH_A_COPY)
def test_a_copy_that_is_kept_passes_however_it_is_held(tmp_path, name):
    options, words = cases.SOUND_WITH_A_COPY[name]
    result = with_a_copy(tmp_path, options)
    assert result.verdict == "pass", result.reason
    assert words in result.check("resumes").reason
    assert "global hooks" not in (Path(result.run_dir) / "output.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", cases.BROKEN_WITH_A_COPY)
def test_a_copy_that_is_lost_fails_however_it_is_held(tmp_path, name):
    options, words = cases.BROKEN_WITH_A_COPY[name]
    found = failures(with_a_copy(tmp_path, options))
    assert list(found) == ["resumes"], found
    assert words in found["resumes"]


@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ("--remake 10 --forget-optimizer", []),
        ("--remake 25", []),
        ("--remake 25 --forget-optimizer", ["optimizer_kept"]),
    ],
)
def test_an_optimizer_that_is_made_anew_may_be_left_out_only_if_that_was_due(tmp_path, options, failing):
    result = with_a_copy(tmp_path, options)
    assert (list(failures(result)), result.verdict) == (failing, "fail" if failing else "pass"), result.reason


def in_background(tmp_path, options, *plan):
    if "--by process" in options and sys.platform == "win32":
        pytest.skip("the script forks")
    return cases.run(tmp_path, options, *plan, script=cases.IN_BACKGROUND)


@pytest.mark.parametrize("name", cases.SOUND_IN_BACKGROUND)
def test_a_sound_save_in_the_background_passes(tmp_path, name):
    result = in_background(tmp_path, cases.SOUND_IN_BACKGROUND[name])
    assert (result.verdict, result.check("saves_atomically").verdict) == ("pass", "pass"), result.reason


@pytest.mark.parametrize("name", cases.BROKEN_IN_BACKGROUND)
def test_a_broken_save_in_the_background_fails_its_own_check_alone(tmp_path, name):
    options, check, words = cases.BROKEN_IN_BACKGROUND[name]
    found = failures(in_background(tmp_path, options))
    assert list(found) == [check], found
    assert words in found[check]


@pytest.mark.parametrize(("options", "verdict"), [("--by queue --within 0.5", "pass"), ("--bug never-loads", "fail")])
def test_one_save_in_the_background_is_enough_to_judge_by(tmp_path, options, verdict):
    result = in_background(tmp_path, options, {"kind": "kill", "at": "update", "n": 35})
    assert (result.verdict, result.check("resumes").verdict) == (verdict, verdict), result.reason


@pytest.mark.skipif(sys.platform == "win32", reason="the script calls cp, mv and the C library")
@pytest.mark.parametrize(
    ("how", "verdict"),
    [
        ("mv", "pass"),
        ("backup", "pass"),
        ("h5py", "pass"),
        ("native", "pass"),
        ("cp", "fail"),
        ("h5py-in-place", "fail"),
        ("native-in-place", "inconclusive"),
    ],
)
def test_a_save_by_another_writer_is_judged_too(tmp_path, how, verdict):
    if how.startswith("h5py"):
        pytest.importorskip("h5py")
    result = cases.run(tmp_path, how, script=cases.OTHER_WRITERS)
    assert (result.verdict, result.check("saves_atomically").verdict) == (verdict, verdict), result.reason
    assert result.check("resumes").verdict == "pass"
    assert "only on SIGTERM" not in result.check("resumes").reason


@pytest.mark.parametrize(
    ("options", "fault", "verdict"),
    [
        ("", {"kind": "held"}, "pass"),
        ("--bug gives-up-the-old", {"kind": "held"}, "fail"),
        ("--saver numbered", {"kind": "io_error", "stage": "sync"}, "pass"),
        ("--bug ignores-errors", {"kind": "io_error"}, "fail"),
        ("--bug in-place", {"kind": "preempt"}, "fail"),
        ("--bug in-place --on-sigterm", {"kind": "preempt"}, "pass"),
        ("--bug in-place", {"kind": "kill", "n": 1}, "fail"),
        ("--saver two-files", {"kind": "kill", "stage": "open", "file": "part.*"}, "pass"),
        ("--saver two-files", {"kind": "kill", "stage": "open", "file": "part.*", "nth": 2}, "fail"),
        ("--bug in-place", {"kind": "held"}, "inconclusive"),
    ],
)
def test_a_plan_names_a_fault_within_a_save(tmp_path, options, fault, verdict):
    result = cases.run(tmp_path, f"--no-env {options}", IN_A_SAVE | fault)
    assert (result.verdict, result.check("saves_atomically").verdict) == (verdict, verdict), result.reason
    assert set(failures(result)) <= {"saves_atomically"}


@pytest.mark.parametrize(
    ("options", "verdict", "words"),
    [
        ("--every 0 --bug never-loads", "fail", "it never saves: no weights were written"),
        ("--every 99999", "inconclusive", "in the time that it was watched"),
    ],
)
def test_an_endless_script_with_no_save_fails_only_if_it_looks_for_none(tmp_path, options, verdict, words):
    result = cases.run(tmp_path, f"--no-env --iterations 999999 --sleep 0.02 {options}", budget={"seconds": 60})
    assert result.verdict == verdict
    assert words in result.reason


def test_a_plan_goes_on_into_a_later_life(tmp_path):
    plan = {"kind": "kill", "at": "update", "n": 12}, {"kind": "kill", "life": 2, **IN_A_SAVE}
    result = cases.run(tmp_path, "", *plan)
    assert (result.verdict, result.faults_fired) == ("pass", {"kill": 2})


@pytest.mark.skipif(sys.platform == "win32", reason="the script makes a link")
@pytest.mark.parametrize(
    ("options", "failing"),
    [
        ("", []),
        ("forgets-target", ["resumes"]),
        ("forgets-statistics", ["normaliser_kept"]),
        ("forgets-buffer", ["replay_kept"]),
    ],
)
def test_an_off_policy_script_is_judged_apart_from_its_finished_job(tmp_path, monkeypatch, options, failing):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    command = [sys.executable, shutil.copy(Path(__file__).with_name("off_policy.py"), "."), *options.split()]
    subprocess.run(command, check=True)
    before = {path: path.lstat().st_mtime_ns for path in Path().rglob("*")}
    result = harness.run({"trial": "preempt", "command": command}, out=tmp_path / "out")
    assert {path: path.lstat().st_mtime_ns for path in Path().rglob("*")} == before
    assert (result.verdict, list(failures(result))) == ("fail" if failing else "pass", failing)
    assert ("targets.q1.0.weight" in result.reason) == (options == "forgets-target")


def test_a_failure_replays(tmp_path, cli):
    result = cases.run(tmp_path, "--no-env --bug optimizer")
    assert "reproduced 1 of 1 (fail of optimizer_kept)" in cli("replay", result.run_dir, "--times", 1, status=1).stdout
