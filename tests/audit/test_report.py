"""What an audit says while it runs, and what its pass says of its own worth."""

from harness.history.audit_events import TwinProgress
from harness.report import live
from harness.report.text import describe
from harness.trials.result import as_data, judge
from tests.audit.record import unpack


def test_a_log_hears_what_the_audit_waits_for_but_not_at_once(capsys, monkeypatch):
    with live.progress("audit") as watcher:
        watcher([TwinProgress(role="live", rows=0, learns=True, is_over=True)])
        watcher([TwinProgress(role="again", rows=0, learns=False)])
        assert not capsys.readouterr().err
        monkeypatch.setattr(live, "_QUIET_SECONDS", 0)
        watcher([TwinProgress(role="base", rows=4100, learns=False)])
    said = capsys.readouterr().err.partition(": ")[2]
    waits = "again waits for the script's first step; base waits for the first update, after 4,100 steps"
    assert said == f"1 twin done; {waits}\n"


def test_a_pass_gives_its_coverage_and_what_it_could_not_ask(tmp_path):
    result = judge(unpack("image-dqn", tmp_path))
    text, unasked = describe(result), [check for check in result.checks if check.unasked]
    shown = sum(check.verdict == "pass" for check in result.checks)
    assert result.verdict == "pass"
    assert f"coverage: {shown} checks were shown" in text
    assert f"{len(unasked)} could not be asked" in text
    assert "not asked replay_fresh: each update draws afresh, but later steps cannot be recognised" in text


def test_the_settings_of_a_ppo_are_measured(tmp_path):
    result = judge(unpack("vector-ppo", tmp_path))
    assert as_data(result)["measured"] == {"gamma": 0.99, "lambda": 0.95, "updates_per_step": 0.0312}  # 16 for 512
    assert "measured: gamma 0.99, lambda 0.95, updates for each env step 0.0312" in describe(result)


def test_the_settings_of_a_target_are_measured(tmp_path):
    pace = {"target_rate": 0.01, "target_period": 2, "target_period_steps": 4}
    assert judge(unpack("td3-with-five-bugs", tmp_path)).measured == {"gamma": 0.98, "updates_per_step": 0.5, **pace}


def test_a_deliberate_choice_is_a_note(tmp_path):
    result = judge(unpack("pendulum-needs-no-mask", tmp_path))
    assert result.verdict == "pass"
    assert "note: the script's scaling of actions fits this env" in describe(result)
