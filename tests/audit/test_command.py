"""The command, its page and the user's files, and a start with no fork of warm imports."""

import json
import re
import sys

import pytest

import harness
from harness.report.run_page import write_run_page
from harness.trials.result import judge
from tests.audit.cases import BROKEN, SOUND, Case


@pytest.mark.needs_torch
def test_a_leak_reads_like_a_bug_report_and_is_drawn(tmp_path):
    case = Case("vector_ppo", (("LAMBDA * (1 - dones[t])", "LAMBDA"), ("envs = gym", "open('log', 'w')\nenvs = gym")))
    result = case.audit(tmp_path, expect={"allow": ["stops_at_termination"]})
    finding = result.check("credit_stays_in_episode")
    assert result.reason.startswith("credit_stays_in_episode: a reward changed the update for")
    assert [line.partition(":")[0] for line in finding.evidence] == ["changed", "reached", "so", "update"]
    line = int(finding.evidence[-1].rpartition("train.py:")[2])
    assert ".backward()" in (tmp_path / "project/train.py").read_text().splitlines()[line - 1]
    assert result.check("stops_at_termination").allowed
    assert sorted(path.name for path in (tmp_path / "project").iterdir()) == ["audit.scenario.yaml", "train.py"]
    assert not list(result.run_dir.glob("twins/*/recording"))
    (result.run_dir / "verdict.json").unlink()
    assert judge(result.run_dir).checks == result.checks

    page = write_run_page(result.run_dir).read_text(encoding="utf-8")
    changed = finding.evidence[0].partition("the reward of ")[2]
    assert re.search(rf'fill="var\(--link\)"[^>]*><title>{changed}: credit', page)
    assert len(re.findall(r'<rect [^>]*fill="var\(--fail\)"', page)) >= 9
    assert "<title>truncation</title>" in page


@pytest.mark.needs_torch
def test_the_command_accepts_what_is_allowed(cli, tmp_path):
    command = BROKEN["done-is-both"].write(tmp_path)
    [line] = cli("audit", "--json", "--allow", "bootstraps_on_truncation", "--", *command).lines
    [allowed] = [check for check in line["checks"] if check.get("allowed")]
    assert (line["verdict"], allowed["name"]) == ("pass", "bootstraps_on_truncation")
    assert cli("check", "--json", line["run_dir"]).lines[0]["checks"] == line["checks"]


@pytest.mark.needs_torch
@pytest.mark.nightly
def test_it_needs_no_fork(tmp_path):
    """With an option for Python, each twin is a new interpreter, as on Windows. So are its workers."""
    case = SOUND["async-a2c"]
    command = [sys.executable, "-B", str(tmp_path / "project" / case.write(tmp_path / "project")[1])]
    assert not case.surprise(case.audit(tmp_path, command=command, start_method="spawn"))


@pytest.mark.needs_torch
def test_an_env_class_with_one_flag_is_audited_once_it_is_named(tmp_path):
    own = """class Own:
    def reset(self):
        return np.zeros(4, np.float32)

    def step(self, action):
        return self.reset(), 1.0, False, {}


env = Own()"""
    edits = (
        ('env = gym.make("CartPole-v1")', own),
        ("env.reset()[0] if terminated or truncated", "env.reset() if terminated"),
        ("state, _ = env.reset()", "state = env.reset()"),
        ("terminated, truncated, _ =", "terminated, _ ="),
        ("env.action_space.sample()", "random.randrange(2)"),
    )
    case = Case("dqn", edits, says="the env has no truncation")
    assert not case.surprise(case.audit(tmp_path, env="train:Own"))


def test_a_module_beside_the_script_wins_over_a_warm_one(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "gymnasium.py").write_text("raise SystemExit('my own gymnasium')")
    (project / "train.py").write_text("import gymnasium")
    (project / "a.scenario.yaml").write_text(json.dumps({"trial": "audit", "command": ["python", "train.py"]}))
    result = harness.run(project / "a.scenario.yaml", out=tmp_path / "runs")
    assert result.verdict == "inconclusive"
    assert "my own gymnasium" in result.checks[0].evidence[0]


def test_a_write_outside_the_scratch_folder_is_stopped(tmp_path):
    (kept := tmp_path / "kept.txt").write_text("mine")
    result = Case("numpy_q", (("env, q =", f"open({str(kept)!r}, 'w')\nenv, q ="),)).audit(tmp_path)
    assert (result.verdict, kept.read_text()) == ("inconclusive", "mine")
    assert "{work}" in result.reason


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"faults": {"p_crash": 0.1}}, "faults: an audit injects none"),
        ({"twin": False}, "twin: an audit is made of twins"),
        ({"expect": {"min_return": 1}}, "expect.min_return: nothing is learnt"),
        ({"expect": {"allow": ["reward_used"]}}, "rewards_used"),
        ({"command": ["no-such-program"]}, "cannot run 'no-such-program'"),
    ],
)
def test_bad_input_is_refused(run, keys, message):
    with pytest.raises(harness.ScenarioError, match=message):
        run({"trial": "audit", "command": ["python", "train.py"], **keys})
