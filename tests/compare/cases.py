"""Edits whose right verdict is known. A case is a script, the edits that make its new side, and what must be found."""

import json
from pathlib import Path
from typing import NamedTuple

import harness
from tests.audit.cases import TORCHRUN

TESTS = Path(__file__).parents[1]
PPO, TD3, NO_ENV = (f"compare/scripts/{name}.py" for name in ("ppo", "td3", "no_env"))
DQN, BY_HAND, RECURRENT = (f"audit/scripts/{name}.py" for name in ("dqn", "by_hand", "recurrent"))
BATCHED = "batches/ppo.py"


class Case(NamedTuple):
    script: str
    edits: tuple[tuple[str, str], ...]
    found: tuple[str, ...]  # the closeness, or what differs first: any of these
    says: str = ""
    both: tuple[tuple[str, str], ...] = ()  # edits to the two sides
    old_command: tuple[str, ...] = ("python", "old.py")
    new_command: tuple[str, ...] = ("python", "new.py")

    def compare(self, folder, **keys):
        project = folder / "project"
        project.mkdir(parents=True, exist_ok=True)
        for helper in (TESTS / self.script).parent.glob("points.py"):
            (project / helper.name).write_bytes(helper.read_bytes())
        old = edited((TESTS / self.script).read_text(encoding="utf-8"), self.both)
        (project / "old.py").write_text(old, encoding="utf-8")
        (project / "new.py").write_text(edited(old, self.edits), encoding="utf-8")
        scenario = {"trial": "compare", "command": self.new_command, "other_command": self.old_command, **keys}
        (project / "compare.scenario.yaml").write_text(json.dumps(scenario))
        return harness.run(project / "compare.scenario.yaml", out=folder / "runs")

    def surprise(self, result):
        found = result.difference.what if result.difference else result.closeness or "inconclusive"
        check = result.checks[0]
        told = "\n".join([check.reason, *check.evidence])
        return None if found in self.found and self.says in told else f"{found}: {told}"


def edited(source, edits):
    for old, new in edits:
        assert old in source, f"the script lacks {old!r}"
        source = source.replace(old, new)
    return source


def case(script, found, *edits, **keys):
    return Case(script, edits, tuple(found.split(", ")), **keys)


SAME = "identical, rounding"
PARTS = "seeded runs will part"
_BEFORE_THE_SHUFFLE = "            for chosen in np.random"
_IN_SUBPROCESSES = {
    "old_command": ("python", "old.py", "subprocesses"),
    "new_command": ("python", "new.py", "subprocesses"),
}
_TWO_RANKS = ("python", *TORCHRUN, "new.py")
_LARGE = (("WIDTH = 32", "WIDTH = 1024"),)
_IN_A_CLOSURE = (
    ("    (-advantage[..., None] * log_probs).mean().backward()\n", ""),
    ("optimizer.step()", "optimizer.step(lambda: (-advantage[..., None] * log_probs).mean().backward())"),
)

# At one update, it goes another way if a weight had one exact value, as a ReLU does at 0.
_ON_A_KNIFES_EDGE = (
    ("optimizer = torch", "edge = policy[1].weight.sum().item()\noptimizer = torch"),
    ("for _ in range(30):", "is_on_edge = policy[1].weight.sum().item() == edge\nfor update in range(30):"),
    ("    text, advantage =", "    advantage *= 1 + (is_on_edge and update == 3)\n    text, advantage ="),
)

_BY_THE_LIMIT = (("env.reset()[0] if terminated or truncated", "env.reset()[0] if terminated or step % 200 == 199"),)
_POLE_HAS_FALLEN = "assert all(abs(final[2]) > 0.2 for final in info.get('final_obs', terminated)[terminated])"
_INFO_AT_AN_END = (("for env in np.flat", f"{_POLE_HAS_FALLEN}\n                for env in np.flat"),)

_FICKLE_RATE = (
    ("    optimizer.zero_grad()", "    tie = log_probs\n    optimizer.zero_grad()"),
    (
        "    optimizer.step()",
        "    optimizer.param_groups[0]['lr'] *= 1 + int(tie.view(torch.int32).sum()) % 2 / 9\n    optimizer.step()",
    ),
)

NEUTRAL = {
    "comment": case(PPO, "identical", ("def main():", "def main():\n    # It all starts here.")),
    "renamed": case(PPO, "identical", ("actor", "policy_net")),
    "reordered": case(
        PPO,
        SAME,
        ("actor = network(2)\n    critic = network(1)", "critic = network(1)\n    actor = network(2)"),
        says=PARTS,
    ),
    "reordered-in-the-optimizer": case(
        PPO, SAME, ("*actor.parameters(), *critic.parameters()", "*critic.parameters(), *actor.parameters()")
    ),
    "mse-loss": case(
        PPO,
        SAME,
        (
            "((critic(seen[part])[:, 0] - target[part]) ** 2).mean()",
            "nn.MSELoss()(critic(seen[part])[:, 0], target[part])",
        ),
    ),
    "regrouped": case(
        PPO, "rounding", ("GAMMA * LAMBDA * (1 - dones[t]) * running", "GAMMA * (LAMBDA * ((1 - dones[t]) * running))")
    ),
    "fused-adam": case(PPO, "rounding", ("eps=1e-5", "eps=1e-5, fused=True")),
    "micro-batches": case(PPO, "rounding", ("chunk(1)", "chunk(4)")),
    "numpy-draw": case(
        PPO, SAME, (_BEFORE_THE_SHUFFLE, f"            print(np.random.rand())\n{_BEFORE_THE_SHUFFLE}"), says=PARTS
    ),
    "torch-draw": case(
        PPO,
        SAME,
        ("action = policy.sample()", "print(policy.sample())\n                action = policy.sample()"),
        says=PARTS,
    ),
    "never-run": case(PPO, "identical", ('"never"', '"not yet"'), says="no run executed 1 changed line: new.py:66"),
    "limit-counted": case(TD3, SAME, *_BY_THE_LIMIT),
    "real-info": case(PPO, "identical", *_INFO_AT_AN_END),
    "second-reset": case(PPO, "identical", ("    observation, _ =", "    envs.reset(seed=1)\n    observation, _ =")),
    "subprocess-envs": case(PPO, "rounding", ("chunk(1)", "chunk(2)"), **_IN_SUBPROCESSES),
    "envs-moved-to-subprocesses": case(PPO, "identical", new_command=_IN_SUBPROCESSES["new_command"]),
    "env-to-evaluate": case(
        TD3,
        "identical",
        ("env = gym", 'other = gym.make("Pendulum-v1")\nother.reset(seed=9)\nother.step([0.0])\nenv = gym'),
    ),
    "lerp": case(TD3, "rounding", ("copy_(TAU * weight.data + (1 - TAU) * target.data)", "lerp_(weight.data, TAU)")),
    "own-generator-draw": case(TD3, SAME, ("    rows = ", "    print(generator.random())\n    rows = "), says=PARTS),
    "end-that-never-comes": case(TD3, "identical", ("[terminated]]", "[False]]")),
    "python-draw": case(
        DQN, SAME, ("    following, reward", "    print(random.random())\n    following, reward"), says=PARTS
    ),
    "one-rank-and-two": case(NO_ENV, "rounding", new_command=_TWO_RANKS),
    "two-ranks-and-one": case(NO_ENV, "rounding", old_command=_TWO_RANKS),
    "large-fused": case(NO_ENV, "rounding", ("1e-3)", "1e-3, fused=True)"), both=_LARGE),
    "draw-with-no-env": case(NO_ENV, SAME, ("    reward =", "    print(torch.rand(1))\n    reward ="), says=PARTS),
    "accident": case(NO_ENV, "rounding", *_ON_A_KNIFES_EDGE),
    "fickle-rate": case(
        NO_ENV,
        "rounding",
        ("(-advantage[..., None] * log_probs).mean()", "(-advantage[..., None] / 3 * log_probs).mean().mul(3)"),
        ("tie = log_probs", "tie = log_probs / 3 * 3"),
        both=_FICKLE_RATE,
        says="steps were not compared",
    ),
    "closure": case(NO_ENV, "identical", *_IN_A_CLOSURE),
    "by-hand": case(BY_HAND, SAME, ("0.01 * weight.grad", "weight.grad / 100")),
}

REAL = {
    "lambda": case(PPO, "gradient", ("0.99, 0.8,", "0.99, 0.79,"), says="at update 1,"),
    "epsilon": case(PPO, "step", ("eps=1e-5", "eps=1e-8"), says="eps 1e-08"),
    "clip-range": case(PPO, "gradient", ("0.8, 0.2", "0.8, 0.21"), says="actor."),
    "clip-out-of-reach": case(PPO, "gradient", ("0.8, 0.2", "0.8, 0.21"), both=(("2e-3", "2e-5"),), says="on the tape"),
    "slope": case(PPO, "step", ("/ 1000", "/ 1001"), says="at update 17"),
    "biased-std": case(PPO, "gradient", (".std()", ".std(unbiased=False)")),
    "truncation": case(PPO, "gradient", ("+= GAMMA * critic", "+= 0 * critic"), says="on the tape"),
    "crash-at-truncation": case(PPO, "error", ('"final_obs"', '"final_observation"'), says="on the tape"),
    "wider": case(PPO, "shape", ("64", "65")),
    "more-epochs": case(PPO, "updates", ("50, 8,", "50, 9,"), says="18 before env step 33, where the old side has 16"),
    "fewer-epochs": case(PPO, "updates", ("50, 8,", "50, 7,"), says="at update 15"),
    "more-rollouts": case(PPO, "updates", ("32, 2, 8", "32, 3, 8"), both=(("32, 50, 8", "32, 2, 8"),)),
    "fewer-rollouts": case(PPO, "updates", ("32, 50, 8", "32, 2, 8")),
    "more-envs": case(PPO, "gradient, action", ("= 4, 32", "= 5, 32")),
    "other-seed": case(PPO, "initial weight", ("manual_seed(1)", "manual_seed(2)")),
    "env-seed": case(PPO, "observation", ("seed=1)", "seed=11)")),
    "initialised": case(
        PPO,
        "initial weight",
        ("    weights =", "    actor[4].weight.data *= 0.99\n    weights ="),
        says="actor.4.weight",
    ),
    "greedy": case(PPO, "action", ("policy.sample()", "policy.logits.argmax(1)")),
    "lambda-and-a-draw": case(PPO, "gradient", ("0.99, 0.8,", "0.99, 0.79,"), *NEUTRAL["torch-draw"].edits),
    "in-subprocesses": case(PPO, "gradient", ("0.99, 0.8,", "0.99, 0.79,"), **_IN_SUBPROCESSES),
    "target-rate": case(TD3, "gradient", ("TAU = 0.005", "TAU = 0.0051")),
    "gravity": case(TD3, "observation", ('"Pendulum-v1"', '"Pendulum-v1", g=9.99')),
    "one-critic": case(
        TD3,
        "gradient",
        ("value(targets[2]", "value(targets[1]"),
        *[("    rows = ", "    generator.random()\n    rows = ")],
    ),
    "critic-left-out": case(TD3, "shape", (", *second.parameters()", "")),
    "target-period": case(DQN, "gradient", ("step % 200", "step % 300")),
    "target-not-copied": case(
        DQN,
        "gradient",
        ("copy.deepcopy(q)", "nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))"),
        both=(("step % 200 == 0", "step % 1200 == 1199"),),
    ),
    "at-one-update": case(NO_ENV, "gradient", *_ON_A_KNIFES_EDGE, ("is_on_edge and ", ""), says="at update 4"),
    "batched": case(BATCHED, "gradient", ("0.95", "0.94")),
    "no-env": case(NO_ENV, "gradient", ("+ 1e-4", "+ 1e-3")),
    "ranks-apart": case(NO_ENV, "gradient", ("= learner(", "= policy("), new_command=_TWO_RANKS),
    "large": case(NO_ENV, "gradient", ("+ 1e-4", "+ 1e-3"), both=_LARGE),
    "step-by-hand": case(BY_HAND, "weight", ("0.01 * weight.grad", "0.011 * weight.grad")),
}

UNCLEAR = {
    "clock": case(
        PPO, "inconclusive", both=(("manual_seed(1)", "manual_seed(__import__('time').time_ns())"),), says="clock"
    ),
    "does-not-start": case(PPO, "inconclusive", ("import sys", "import sys, nothing"), says="ModuleNotFoundError"),
}
