"""`compare --each-option` on whole scripts, whose docstrings say what they ignore."""

import shutil
from pathlib import Path

import pytest

import harness
from harness.scenario.model import ScenarioError
from harness.trials.result import judge

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly

AS_WINDOWS_SAVES_IT = "\ufeffalgo:\r\n  gamma: 5e-4  # γ\r\n  hidden: [4]\r\n".encode()  # noqa: RUF001
IGNORES_ONE = """
import argparse
from fit import fit
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--use-sde", action="store_true")
args = parser.parse_args()
fit(args.lr)
"""


@pytest.fixture
def each_option(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("scripts"), tmp_path / "project"))

    def each_option(line, text=None, **keys):
        if text:
            Path("train.py").write_text(text)
        scenario = {"trial": "compare", "each_option": True, "command": ["python", *line.split()], **keys}
        result = harness.run(scenario, out=tmp_path / "out")
        check = result.check("options_take_effect")
        return result, "\n".join([check.reason, *check.evidence])

    return each_option


def test_an_ignored_flag_and_an_ignored_key_are_named_though_both_are_echoed(each_option):
    Path("small.yaml").write_bytes(AS_WINDOWS_SAVES_IT)
    result, told = each_option("with_argparse.py train small.yaml")
    assert (result.verdict, result.dead_options) == ("fail", ["--gae-lambda", "algo.gamma"]), told
    assert "algo.gamma in small.yaml is 0.0005; tried 1e-09, 1000.0" in told
    assert "looked:   6 updates, to its end" in told
    assert Path("small.yaml").read_bytes() == AS_WINDOWS_SAVES_IT
    assert judge(result.run_dir) == result


def test_an_allowed_option_passes_and_is_still_listed(each_option):
    result, told = each_option("train.py", IGNORES_ONE, expect={"allow": ["use_sde"]})
    assert (result.verdict, result.dead_options) == ("pass", ["--use-sde"]), told
    assert result.check("options_take_effect").allowed


def test_to_allow_what_is_no_option_is_bad_input(each_option):
    with pytest.raises(ScenarioError, match=r"allow\[0\].*no option '--use-sdr'; did you mean '--use-sde'"):
        each_option("train.py", IGNORES_ONE, expect={"allow": ["--use-sdr"]})


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("from fit import fit\nfit()", {}, "no option was found"),
        (IGNORES_ONE, {"scratch": False}, "scratch: true"),
        pytest.param(
            "import os" + IGNORES_ONE.replace("(args.lr", "(hash(os.urandom(9)) % 999 / 1e4"),
            {},
            "two runs",
            marks=nightly,
        ),
    ],
    ids=["no options", "no scratch folder", "no repetition"],
)
def test_it_is_inconclusive_and_names_no_option(each_option, text, keys, cause):
    result, told = each_option("train.py", text, **keys)
    assert (result.verdict, result.dead_options) == ("inconclusive", None), told
    assert cause in told


@nightly
def test_a_script_that_uses_every_option_passes(each_option):
    result, told = each_option("train.py", IGNORES_ONE.replace("args.lr", "args.lr, centre=args.use_sde"))
    assert (result.verdict, result.dead_options) == ("pass", []), told


NOISE = "torch.tensor([*os.urandom(8)])[:, None] / 255"


@nightly
@pytest.mark.parametrize(
    ("rounding", "dead"),
    [
        pytest.param(NOISE, ["--use-sde"], id="varies"),
        pytest.param(f"{NOISE} * ('--use-sde' in sys.argv)", ["--use-sde"], id="varies, but not in the control"),
        pytest.param("('--use-sde' in sys.argv)", [], id="is the option's doing"),
    ],
)
def test_a_difference_by_rounding_counts_only_if_it_repeats(each_option, rounding, dead):
    rounded = f"((1 + 3e-7 * {rounding}) * errors.square())"
    Path("fit.py").write_text("import os, sys\n" + Path("fit.py").read_text().replace("errors.square()", rounded))
    result, told = each_option("train.py", IGNORES_ONE)
    assert result.dead_options == dead, told


@nightly
def test_options_that_matter_late_or_only_with_others_are_told_from_ignored_ones(each_option):
    result, told = each_option("reinforce.py --lamda 0.3")
    assert result.dead_options == ["--gae-lambda", "--activation", "--use-sde", "--layers", "--lamda"], told
    assert "--truncation-bonus matters on the tape" in told
    assert "--eval-episodes matters with --eval-every=1" in told
    assert "--decay matters with --decay-coef=0.5" in told
    assert "--model-path matters with --episodes=" in told


@nightly
@pytest.mark.parametrize(
    ("line", "dead"),
    [
        ("with_click.py train --centre", ["--gamma", "--anneal"]),
        ("with_typer.py 6", ["--target-kl", "--anneal"]),
        ("with_tyro.py --algo.no-centre network:small", ["--algo.gae-lambda", "--algo.anneal", "--algo.target-kl"]),
        ("with_hydra.py algo.gamma=0.9 --config-name config", ["algo.gamma", "algo.activation", "algo.target_kl"]),
        ("with_jsonargparse.py", ["--algo.gamma", "--algo.target_kl"]),
        ("-m torch.distributed.run --standalone train.py", ["--use-sde"]),
    ],
)
def test_each_library_and_a_launcher(each_option, line, dead):
    result, told = each_option(line, IGNORES_ONE)
    assert result.dead_options == dead, told


@nightly
def test_a_value_that_is_only_out_of_range_is_no_effect(each_option):
    text = """
import argparse, random
from fit import fit
parser = argparse.ArgumentParser()
parser.add_argument("--period", type=int, default=5)
parser.add_argument("--share", type=float, default=0.9)
parser.add_argument("--least-memory", type=float, default=2.0)
args = parser.parse_args()
is_due = 0 % args.period == 0
random.Random(0).sample(range(10), int(10 * args.share))  # the library refuses more than all
if args.least_memory * 2**30 > 2**34:
    raise SystemExit("too little memory")
fit(0.1)
"""
    result, told = each_option("train.py", text)
    assert result.dead_options == ["--period", "--share"], told
