"""Each option is found, and a parser that is given a change makes of it the value that was meant."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import faulty_envs
from faulty_envs.journal import JOURNALS, RUN_VARIABLE
from faulty_envs.probes import ORDERS
from harness.history.journals import JournalTail
from harness.history.model import History
from harness.history.options_events import ConstantsCompared
from harness.measures.compare.options.changes import Change, as_settings
from harness.measures.compare.options.found import found_in
from harness.measures.compare.options.values import values_for
from harness.scenario.model import Scenario

SITE = Path(faulty_envs.__file__).parent / "probes" / "site"
ARGPARSE = """
import argparse, json, pathlib
parser = argparse.ArgumentParser()
add = parser.add_argument
add("--version", action="version", version="1")
add("-n", "--num-envs", type=int, default=4)
add("--target-kl", type=float)
add("--loss", choices=["mse", "l1"], default="mse")
add("--hidden", type=int, nargs="+", default=[64, 64])
add("--sizes", type=lambda text: [int(each) for each in text.split(",")], default="8,8")
add("--out", type=pathlib.Path, default="runs/model.pt")
add("--cuda", action="store_true")
add("--anneal", action=argparse.BooleanOptionalAction, default=True)
add("--clip", dest="clip", action="store_true", default=True)
add("--no-clip", dest="clip", action="store_false")
add("--norm", type=lambda text: text.lower() == "true", default=True, nargs="?", const=True)
add("-v", action="count", default=0)
add("--always", action="store_true", default=True)
add("env")
print(json.dumps(vars(parser.parse_known_args()[0]), default=lambda path: path.as_posix()))
"""
TYPER = """
import json, typer
def main(lr: float = 0.1, anneal: bool = True, kl: float | None = None):
    print(json.dumps(locals()))
typer.run(main)
"""


@pytest.fixture
def parse(tmp_path):
    """Runs a script under the listener alone, and gives what it printed and the options that were found."""

    def parse(text, words, settings=None):
        run = tmp_path / str(len(list(tmp_path.iterdir())))
        (run / JOURNALS).mkdir(parents=True)
        (run / ORDERS).write_text(json.dumps({"options": settings or {}}))
        (run / "train.py").write_text(text)
        environment = os.environ | {"PYTHONPATH": str(SITE), RUN_VARIABLE: str(run)}
        command = (sys.executable, "train.py", *words)
        printed = subprocess.run(command, cwd=run, env=environment, stdout=subprocess.PIPE, check=True).stdout
        scenario = Scenario(trial="compare", target="command", command=command)
        return json.loads(printed), found_in(History(scenario, JournalTail(run).read()))

    return parse


def with_all_changed(parse, text, words):
    _, found = parse(text, words)
    options = [option for option in found.options if option.name not in found.left_alone]
    changes = [Change(option, values_for(option, ConstantsCompared(), found.options)[0]) for option in options]
    return parse(text, words, as_settings(changes, found))[0], found


def test_every_form_of_argparse(parse):
    parsed, found = with_all_changed(parse, ARGPARSE, ["Pong", "--cuda", "--num", "8", "--lamda", "0.9"])
    assert parsed == {
        "num_envs": 1,
        "target_kl": 0.5,
        "loss": "l1",
        "hidden": [1, 1],
        "sizes": [1, 1],
        "out": "runs/model-zqxaf.pt",
        "cuda": False,
        "anneal": False,
        "clip": False,
        "norm": False,
        "v": 1,
        "always": True,
        "env": "Pong-zqxam",
    }
    names = [option.name for option in found.options]
    assert names[:2] + names[-5:] == ["--num-envs", "--target-kl", "--norm", "-v", "--always", "env", "--lamda"]
    assert list(found.left_alone) == ["--always"]


def test_typer(parse):
    assert with_all_changed(parse, TYPER, ["--no-anneal"])[0] == {"lr": 1e-9, "anneal": True, "kl": 0.5}


def test_a_file_is_changed_for_the_script_alone_and_a_key_that_the_command_sets_is_left_alone(parse, tmp_path):
    config = tmp_path / "config.json"
    config.write_text('{"lr": 0.1, "algo": {"gamma": 0.9}}')
    text = "import pathlib, sys\nprint(pathlib.Path(sys.argv[1]).read_text())"
    parsed, found = with_all_changed(parse, text, [str(config), "--lr=0.2"])
    assert parsed == {"lr": 0.1, "algo": {"gamma": 1e-9}}
    assert list(found.left_alone) == ["lr"]
    assert "0.9" in config.read_text()
