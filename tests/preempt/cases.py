"""Ways to run `train.py`, and what each must come to."""

import json
import sys
from pathlib import Path

import harness

SCRIPT = Path(__file__).with_name("train.py")

SOUND = {
    "one-file": "",
    "numbered-pickles": "--saver numbered --schedule by-hand --log json",
    "folders": "--saver folder --schedule cosine --log tensorboard",
    "in-a-thread": "--saver thread --schedule step --no-env",
    "with-an-export": "--best --every 14 --on-sigterm --log csv,json",
    "on-sigterm-only": "--every 0 --on-sigterm",
}
#: The options, the one check that must fail, and words of its reason.
BROKEN = {
    "never-loads": ("--bug never-loads", "resumes", "starts from scratch"),
    "never-saves": ("--every 0", "resumes", "never saves"),
    "critic": ("--bug critic", "resumes", "agent.critic.0.weight"),
    "sorts-as-text": ("--saver numbered --bug sorts-as-text", "resumes", "went back to update 5"),
    "optimizer": ("--bug optimizer", "optimizer_kept", "lost its state"),
    "lambda": ("--bug schedule", "schedule_kept", "goes back"),
    "cosine": ("--bug schedule --schedule cosine", "schedule_kept", "lost its place"),
    "by-hand": ("--bug schedule --schedule by-hand", "schedule_kept", "starts over"),
    "normaliser": ("--bug normaliser", "normaliser_kept", "scaled differently"),
    "mean": ("--bug mean", "normaliser_kept", "scaled differently"),
    "wipes-log": ("--bug wipes-log", "logs_kept", "episodes.csv lost rows"),
    "wipes-events": ("--bug wipes-log --log tensorboard", "logs_kept", "lost rows"),
    "shared-log": ("--bug shared-log", "logs_kept", "two writers share"),
    "late-metric": ("--bug late-metric --log csv,json", "logs_kept", "never has the column 'score'"),
    "unflushed": ("--bug unflushed", "logs_kept", "still in a buffer"),
    "in-place": ("--bug in-place", "saves_atomically", "halfway through writing out/last.pt"),
    "half-made-folder": ("--saver folder --bug in-place", "saves_atomically", "the next start ended with"),
    "removes-first": ("--bug removes-first", "saves_atomically", "starts from scratch"),
    "two-files": ("--saver two-files", "saves_atomically", "has the state of update"),
    "ignores-errors": ("--bug ignores-errors", "saves_atomically", "disk_full"),
}


def run(folder, options, *plan, **keys):
    """From an empty working folder, which must stay so."""
    home = folder / "home"
    home.mkdir(parents=True)
    (home / "train.py").write_bytes(SCRIPT.read_bytes())
    scenario = {"trial": "preempt", "command": [sys.executable, "train.py", *options.split()], "faults": {"plan": plan}}
    (home / "resume.scenario.yaml").write_text(json.dumps(scenario | keys))
    result = harness.run(home / "resume.scenario.yaml", out=folder / "out")
    assert sorted(path.name for path in home.iterdir()) == ["resume.scenario.yaml", "train.py"]
    return result


def failures(result):
    return {check.name: check.reason for check in result.checks if check.verdict == "fail"}
