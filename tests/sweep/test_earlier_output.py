"""Neither side of a sweep gets a script's earlier output, and both get its input."""

import os
import sys

import pytest

from harness.sweep.records import read_records
from tests.sweep.repositories import commit_all

# Every return is `skill`, give or take 1. A resume takes the skill from a file: 100 wherever a test leaves one.
TRAIN = """
import glob, os, random, sys
class Env:
    def reset(self): return 0, {{}}
    def step(self, action): return random.random(), skill + random.random(), True, False, {{}}
def read(path): return int(open(path).read(3))
def save(path):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file: file.write(str(skill + 100))
random.seed(sys.argv[1])
skill = {skill}
{before}
env = Env()
for _ in range({steps}):
    env.reset()
    env.step(0)
{after}
"""
RESUME = "if os.path.exists('out/agent.txt'): skill = read('out/agent.txt')"
SAVE = "save('out/agent.txt')"
STOPPED = {"env_steps": 30, "seconds": 60}
slow = pytest.mark.nightly


@pytest.fixture
def sweep(cli, write, tmp_path, tmp_path_factory):
    """The commit's skill is 10, and today's 5. Gives the result, and each side's whole returns."""
    out = tmp_path_factory.mktemp("out")

    def sweep(files, before=RESUME, after=SAVE, *, kept="ignored", steps=200, seeds=2, status=3, today=None, **keys):
        script = {"before": before, "after": after, "steps": steps}
        write("train.py", TRAIN.format(skill=10, **script))
        command = [sys.executable, "-B", "train.py", "{seed}", *keys.pop("words", ())]
        write("s.yaml", {"command": command, "env": "train:Env", "scratch": True, **keys})
        write(".gitignore", "\n".join(name.split("/")[0] for name in files if kept == "ignored"))
        commit_all(tmp_path)
        for name, number in files.items():
            write(name, number) if isinstance(number, str) else number(write(name, ""))
        if kept == "tracked":
            commit_all(tmp_path)
        write("train.py", TRAIN.format(skill=5, **script | (today or {})))
        return again(seeds, status)

    def again(seeds, status):
        words = "sweep", "s.yaml", f"--seeds={seeds}", "--no-times", "--against=HEAD", "--out", out, "--json"
        done = cli(*words, status=status)
        [result] = done.lines
        result["said"] = done.stderr
        result["returns"] = _returns(read_records(out / "against.json")), _returns(read_records(out / "results.json"))
        return result

    sweep.again = again
    return sweep


def _returns(records):
    return {record.final_return and int(record.final_return) for record in records}


def verdicts(result):
    return {finding["name"]: finding["verdict"] for finding in result["findings"]}


def test_a_checkpoint_that_is_only_read_hides_no_regression(sweep, tmp_path):
    before = "skill += read('data/bonus.txt')\n" + RESUME
    result = sweep({"out/agent.txt": "100", "data/bonus.txt": "20"}, before, budget=STOPPED, seeds=5, status=1)
    assert result["returns"] == ({30}, {25})
    assert "went without out/agent.txt, which is earlier output" in str(result["findings"])
    assert (tmp_path / "out/agent.txt").read_text() == "100"

    resumed = sweep.again(seeds=6, status=1)
    assert resumed["returns"] == ({30}, {25})
    assert (resumed["said"].count(" passed in "), "past its step budget" in resumed["said"]) == (2, False)


def test_in_the_users_own_folder_no_seed_resumes_from_another(sweep):
    assert sweep({}, scratch=False, seeds=5, status=1)["returns"] == ({10}, {5})


@slow
@pytest.mark.parametrize("scratch", [True, False])
@pytest.mark.parametrize("budget", [{}, STOPPED], ids=["rewritten", "only read"])
@pytest.mark.parametrize("kept", ["ignored", "untracked", "tracked"])
def test_earlier_output_reaches_neither_side(sweep, kept, budget, scratch):
    assert sweep({"out/agent.txt": "100"}, kept=kept, budget=budget, scratch=scratch)["returns"] == ({10}, {5})


SHAPES = {
    "among the code": (["q.txt"], "if os.path.exists('q.txt'): skill = read('q.txt')", "save('q.txt')"),
    "the newest of many": (
        ["out/step_10.txt", "out/step_20.txt"],
        "for path in sorted(glob.glob('out/step_*'))[-1:]: skill = read(path)",
        "save('out/step_200.txt')",
    ),
    "one for each seed": (
        ["out/0.txt", "out/1.txt"],
        "path = f'out/{sys.argv[1]}.txt'\nif os.path.exists(path): skill = read(path)",
        "save(path)",
    ),
    "by its folder": (
        ["out/agent.txt", "out/notes.md"],
        "if os.path.isdir('out'): skill = read('out/agent.txt')",
        SAVE,
    ),
    "through a pointer": (
        ["out/agent.txt", "pointer"],
        "if os.path.exists('pointer') and read('pointer'): skill = read('out/agent.txt')",
        f"{SAVE}; save('pointer')",
    ),
    "in a folder named by chance": (
        ["out/brave-otter/agent.txt"],
        "for path in glob.glob('out/*/agent.txt'): skill = read(path)",
        "save('out/shy-heron/agent.txt')",
    ),
    "named like settings": (
        ["params.json"],
        "if os.path.exists('params.json'): skill = read('params.json')",
        "save('params.json')",
    ),
    "never saved again": (["out/agent.txt"], RESUME, f"if skill < 100: {SAVE}"),
}


@slow
@pytest.mark.parametrize("shape", SHAPES)
def test_a_resume_of_any_shape_starts_afresh(sweep, shape):
    names, before, after = SHAPES[shape]
    assert sweep(dict.fromkeys(names, "100"), before, after, budget=STOPPED)["returns"] == ({10}, {5})


@slow
def test_weights_that_are_named_like_settings_and_rewritten_are_output(sweep):
    _, before, after = SHAPES["named like settings"]
    assert sweep({"params.json": "100"}, before, after)["returns"] == ({10}, {5})


@slow
def test_a_checkpoint_that_the_command_names_is_output_all_the_same(sweep):
    assert sweep({"out/agent.txt": "100"}, budget=STOPPED, words=["out/agent.txt"])["returns"] == ({10}, {5})


@slow
def test_a_checkpoint_does_not_hide_that_a_fresh_start_crashes(sweep):
    today = {"before": "skill = read('out/agent.txt')"}
    result = sweep({"out/agent.txt": "100"}, budget=STOPPED, today=today, seeds=5, status=1)
    assert verdicts(result)["s: pass rate"] == "fail"


@slow
@pytest.mark.parametrize("scratch", [True, False])
@pytest.mark.parametrize("folder", ["data", "out"])
@pytest.mark.parametrize(
    "paths", ["glob.glob('{}/shard_*')", "['{0}/shard_1', '{0}/shard_2']"], ids=["if there", "needed"]
)
def test_input_reaches_both_sides_even_beside_output(sweep, paths, folder, scratch):
    files = {"out/agent.txt": "100", f"{folder}/shard_1": "10", f"{folder}/shard_2": "10"}
    before = f"skill += sum(map(read, {paths.format(folder)}))\n{RESUME}"
    assert sweep(files, before, budget=STOPPED, scratch=scratch)["returns"] == ({30}, {25})


@slow
@pytest.mark.parametrize("then", ["", "open('config.json', 'w').write('20')"], ids=["only read", "written back"])
def test_settings_that_the_script_can_do_without_reach_both_sides(sweep, then):
    before = f"if os.path.exists('config.json'): skill += read('config.json')\n{then}"
    assert sweep({"config.json": "20"}, before, "", budget=STOPPED)["returns"] == ({30}, {25})


@slow
def test_a_file_with_no_effect_costs_no_run_past_the_budget(sweep):
    before = "if os.path.exists('VERSION'): read('VERSION')"
    result = sweep({"VERSION": "1"}, before, "", budget=STOPPED, steps=10**12)
    assert "past its step budget" not in result["said"]
    assert not any("old files" in name for name in verdicts(result))


@slow
@pytest.mark.parametrize(("kept", "verdict"), [("ignored", "pass"), ("untracked", "inconclusive")])
def test_a_script_that_never_shows_what_a_file_is_goes_without_and_says_so(sweep, kept, verdict):
    result = sweep({"out/agent.txt": "100"}, kept=kept, budget={"env_steps": 30, "seconds": 5}, steps=10**12)
    assert result["returns"] == ({10}, {5})
    assert verdicts(result)["s: old files, of unknown use"] == verdict


@slow
def test_large_input_that_an_unguarded_baseline_cannot_get_is_no_pass(sweep):
    def large(path):
        path.write_text("020")
        os.truncate(path, 2**28)

    before = "if os.path.exists('data/bonus.txt'): skill += read('data/bonus.txt')"
    result = sweep({"data/bonus.txt": large}, before, "", scratch=False, seeds=5)
    assert verdicts(result)["s: input"] == "inconclusive"
