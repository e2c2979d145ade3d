"""Hugging Face's libraries are imported once, and each fork still has its own folders and its own tracker."""

import json
import sys

import pytest

import harness
from harness.runner import warm_hub

SOURCE = """
import json, trl.rewards
import datasets
from transformers import (
    AutoTokenizer,
    Trainer,
)
from translations import text

def main():
    from peft import LoraConfig
    datasets.load_dataset("csv")
"""
USES_ITS_CACHE = """
import os, pathlib, sys
was_warm = "trl.trainer.grpo_trainer" in sys.modules
from datasets import load_dataset
from trl import GRPOTrainer

def score(text):
    return float(was_warm and "wandb" not in sys.modules)

pathlib.Path("rows.csv").write_text("prompt\\nsome words\\n")
rows = load_dataset("csv", data_files="rows.csv")["train"]
assert rows.cache_files[0]["filename"].startswith(os.environ["HOME"])
score(rows[0]["prompt"])
"""
MOVES_ITS_CACHE = """
import os
os.environ["HF_HOME"] = "cache"
import huggingface_hub.constants
assert huggingface_hub.constants.HF_HOME == "cache"
"""
LEARNS = """
import torch
weight = torch.ones(2, requires_grad=True)
optimizer = torch.optim.SGD([weight], 0.1)
for _ in range(3):
    weight.square().sum().backward()
    optimizer.step()
"""


def test_the_parts_that_a_script_asks_for_are_found():
    names = {
        "datasets",
        "datasets:load_dataset",
        "transformers:AutoTokenizer",
        "transformers:Trainer",
        "peft:LoraConfig",
    }
    assert set(warm_hub.names_in(SOURCE)) == names


def test_a_script_that_moves_its_cache_is_not_warmed():
    assert not list(warm_hub.names_in(f"import os; os.environ['HF_HOME'] = 'cache'{SOURCE}"))


@pytest.mark.nightly
@pytest.mark.skipif(sys.platform != "linux", reason="only there is a script forked")
def test_each_fork_caches_in_its_own_scratch_folder(tmp_path, write, monkeypatch):
    monkeypatch.delenv("HF_HOME", raising=False)
    pytest.importorskip("trl")
    write("train.py", USES_ITS_CACHE)
    keys = {"command": [sys.executable, "train.py"], "reward": "train:score"}
    for _ in range(2):
        result = harness.run(write("case.scenario.yaml", json.dumps(keys)), out=tmp_path / "out")
        assert (result.verdict, result.eval_return) == ("pass", 1), result.reason


@pytest.mark.nightly
@pytest.mark.skipif(sys.platform != "linux", reason="only there is a script forked")
def test_a_later_script_that_moves_its_cache_is_heard(tmp_path, write):
    pytest.importorskip("trl")
    for source in ("import huggingface_hub.constants", MOVES_ITS_CACHE):
        write("train.py", source + LEARNS)
        keys = {"trial": "compare", "command": [sys.executable, "train.py"]}
        result = harness.run(write("case.scenario.yaml", json.dumps(keys)), out=tmp_path / "out")
        assert result.verdict == "pass", result.reason
