"""Scripts that learn CartPole, and edits that break them."""

import json
import re
import sys
from pathlib import Path

_SETTINGS = {"a learning rate of 0": ("LEARNING_RATE = .*", "LEARNING_RATE = 0.0"), "gamma 0.5": ("0.99", "0.5")}
#: For each script and defect, a pattern and its replacement. SB3's loss is out of reach, so it is told to maximize it.
DEFECTS = {
    "ppo": {"a flipped loss": ("policy_loss = -", "policy_loss = "), **_SETTINGS},
    "dqn": {"a flipped loss": ("part -= ", "part += "), **_SETTINGS},
    "sb3": {
        "a flipped loss": ("model.learn", 'model.policy.optimizer.param_groups[0]["maximize"] = True\nmodel.learn'),
        **_SETTINGS,
    },
}


def write_learner(folder, learner, defect=None):
    """Writes the script and its scenario, and returns the scenario's path."""
    text = Path(__file__).with_name(f"{learner}.py").read_text()
    if defect:
        pattern, replacement = DEFECTS[learner][defect]
        text, count = re.subn(pattern, lambda _: replacement, text)
        assert count == 1
    (folder / "train.py").write_text(text)
    scenario = {"command": [sys.executable, "train.py", "--seed", "{seed}"], "budget": {"seconds": 600}}
    (folder / "learn.scenario.yaml").write_text(json.dumps(scenario))
    return folder / "learn.scenario.yaml"
