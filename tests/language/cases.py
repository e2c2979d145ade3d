"""Ways to run the scripts of this folder, and what an audit of each must come to."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import harness

HERE = Path(__file__).parent
#: TRL's are found with no help.
REWARDS = {"grpo.py": "grpo:score", "recurrent.py": "recurrent:Task.grade", "with_trl.py": None}
REWARDS["pairs.py"] = "__main__:counts_up"

#: Each with words of its note.
SOUND = {
    "grpo.py": "",
    "grpo.py lora": "",
    "grpo.py tied": "",
    "grpo.py tied no-hook": "",
    "grpo.py goes-on": "",
    "grpo.py end-pads": "",
    "grpo.py autocast": "",
    "grpo.py two-epochs": "",
    "grpo.py holds-to-old": "",
    "grpo.py scores-backwards": "",
    "grpo.py learns-right-padded": "",
    "grpo.py --micro-batch=5": "",
    "grpo.py top-k": "as by top-k",
    "grpo.py batch-baseline": "of the whole batch",
    "pairs.py": "",
    "pairs.py evaluates": "",
    "pairs.py one-table": "",
    "pairs.py right-or-wrong": "",
    "pairs.py critic": "of the whole batch",
    "recurrent.py": "",
    "recurrent.py climbs": "",
    "with_trl.py": "",
    "with_trl.py lora": "",
    "with_trl.py rloo two-rewards": "",
    "with_trl.py rloo lora": "",
    "with_trl.py reward-model": "",
    "with_trl.py top_entropy_quantile=0.5": "left out of the loss",
    "with_trl.py mask_truncated_completions=true": "",
    'with_trl.py num_iterations=2 gradient_accumulation_steps=2 scale_rewards="batch"': "of the whole batch",
}
#: The check that the report leads with, and words of its reason.
BROKEN = {
    "grpo.py ignores-rewards": ("rewards_used", "no reward changes"),
    "grpo.py trains-prompt": ("trains_on_completions", "of the prompt"),
    "grpo.py trains-padding": ("trains_on_completions", "after the completion's end"),
    "grpo.py no-shift": ("trains_on_completions", "after the completion's end"),
    "grpo.py skips-first": ("trains_on_completions", "first token"),
    "grpo.py skips-last": ("trains_on_completions", "last token"),
    "grpo.py skips-end": ("trains_on_completions", "that ends a completion"),
    "grpo.py skips-end goes-on": ("trains_on_completions", "that ends a completion"),
    "grpo.py skips-end end-pads": ("trains_on_completions", "that ends a completion"),
    "recurrent.py no-mask": ("trains_on_completions", "after the completion's end"),
    "grpo.py rolled": ("rewards_aligned", "another completion"),
    "recurrent.py reversed": ("rewards_aligned", "another completion"),
    "grpo.py wrong-groups": ("credit_stays_in_group", "of other prompts"),
    "recurrent.py across-questions": ("credit_stays_in_group", "of other prompts"),
    "grpo.py no-epsilon": ("finite_on_ties", "not finite"),
    "recurrent.py bare-spread": ("finite_on_ties", "ZeroDivisionError"),
    "grpo.py no-temperature": ("learns_as_it_acts", "at a temperature of 0.8"),
    "grpo.py no-temperature autocast": ("learns_as_it_acts", "at a temperature of 0.8"),
    "grpo.py dropout": ("learns_as_it_acts", "not the one that drew"),
    "grpo.py counts-padding": ("learns_as_it_acts", "not the one that drew"),
    "grpo.py cold-old": ("learns_as_it_acts", "the ratio is not 1"),
    "recurrent.py sharp-draws": ("learns_as_it_acts", "at a temperature of 0.5"),
    "with_trl.py gpt2": ("learns_as_it_acts", "not the one that drew"),
    "pairs.py across-prompts": ("credit_stays_in_group", "of other prompts"),
    "grpo.py flipped": ("update_seeks_reward", "avoid the completion"),
    "recurrent.py wrong-sign": ("update_seeks_reward", "avoid the completion"),
    "grpo.py shared-reference": ("reference_fixed", "moves with the policy"),
    "grpo.py lora adapter-stays-on": ("reference_fixed", "moves with the policy"),
    "with_trl.py sync_ref_model=true ref_model_sync_steps=2": ("reference_fixed", "moves with the policy"),
}


def command(case):
    return [sys.executable, *case.split()]


def scenario(folder, case, **keys):
    """A file beside a copy of the script."""
    script = case.split()[0]
    if script == "with_trl.py" and not find_spec("trl"):
        pytest.skip("only the nightly job installs TRL")
    (home := folder / "home").mkdir(parents=True, exist_ok=True)
    (home / script).write_bytes((HERE / script).read_bytes())
    path = home / "case.scenario.yaml"
    path.write_text(json.dumps({"command": command(case), "reward": REWARDS[script]} | keys))
    return path


def run(folder, case, **keys):
    return harness.run(scenario(folder, case, **keys), out=folder / "out")


def failures(result):
    return {check.name: check.reason for check in result.checks if check.verdict == "fail"}


def assert_its_verdict(case, result):
    if case in SOUND:
        assert result.verdict == "pass", result.reason
        assert [SOUND[case] in note for note in result.notes] == [True] * bool(SOUND[case]), result.notes
        return
    check, words = BROKEN[case]
    assert (result.verdict, next(iter(failures(result)), None)) == ("fail", check), result.reason
    assert words in result.reason
