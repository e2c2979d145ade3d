"""The scripts that the audit is tried on. A case is a sound script with a few edits, and the checks that must fail."""

import json
from pathlib import Path
from typing import NamedTuple

import harness

SCRIPTS = Path(__file__).with_name("scripts")
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]


class Case(NamedTuple):
    script: str
    edits: tuple[tuple[str, str], ...] = ()
    fails: tuple[
        str, ...
    ] = ()  # exactly these, in the order of the report; `...` stands for what follows from the first
    says: str = ""  # in some check's reason
    unsure: tuple[str, ...] | None = ()  # the checks that are inconclusive; None: any

    def write(self, folder):
        name, *arguments = self.script.split()
        source = (SCRIPTS / f"{name}.py").read_text(encoding="utf-8")
        for old, new in self.edits:
            assert old in source, f"{name}.py lacks {old!r}"
            source = source.replace(old, new)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "train.py").write_text(source, encoding="utf-8")
        return ["python", *(TORCHRUN if name == "ranks" and "--forks" not in arguments else ()), "train.py", *arguments]

    def audit(self, folder, **keys):
        scenario = folder / "project" / "audit.scenario.yaml"
        scenario.parent.mkdir(parents=True, exist_ok=True)
        scenario.write_text(json.dumps({"trial": "audit", "command": self.write(scenario.parent), **keys}))
        return harness.run(scenario, out=folder / "runs")

    def surprise(self, result):
        """What is not as expected, if anything."""
        failed, unsure = (
            tuple(x.name for x in result.checks if x.verdict == kind) for kind in ("fail", "inconclusive")
        )
        said = any(self.says in check.reason for check in result.checks)
        if (failed == self.fails or (*failed[:1], "...") == self.fails) and said and self.unsure in (None, unsure):
            return None
        return "\n".join(f"{check.verdict} {check.name}: {check.reason}" for check in result.checks)


def sound(script, *edits, says=""):
    return Case(script, edits, says=says)


def broken(script, fails, *edits, says=""):
    return Case(script, edits, tuple(fails.split()), says, unsure=None)


def unclear(script, *edits, says):
    return Case(script, edits, says=says, unsure=None)


NEXT_STEP = (', autoreset_mode="SameStep"', "")
NO_BOOTSTRAP = ("np.flatnonzero(truncated & ~terminated)", "()")
PENALTY = """class Penalty(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, *rest = self.env.step(action)
        return observation, reward + 0.5 - 100 * terminated, terminated, *rest


"""
REPEATED = """def repeated(action):
    first = env.step(action)
    second = (first[0], 0, *first[2:]) if any(first[2:4]) else env.step(action)
    return second[0], first[1] + second[1], *second[2:]


"""
JOINED = """        for env in range(ENVS - 1):  # as if the next env's rollout followed this one's
            running = advantages[0, env + 1]
            for t in reversed(range(STEPS)):
                running = GAMMA * LAMBDA * (1 - dones[t, env]) * running
                advantages[t, env] += running
"""
SHAPED = "    reward += float(following[0]) - 3 * terminated\n    memory.append("
#: Unlike the pendulum, this env can terminate, though it hardly ever does under a new policy.
ON_A_HILL = ("Pendulum-v1", "MountainCarContinuous-v0"), ("Linear(3,", "Linear(2,")

SOUND = {
    "vector-ppo": sound("vector_ppo", says="decays by 0.941"),
    "normalised-ppo": sound("normalised_ppo", says="from the final observation"),
    "dqn": sound("dqn", says="target layers followed"),
    "shaped-dqn": sound("dqn", ("    memory.append(", SHAPED)),
    "reinforce": sound("reinforce", says="no value function"),
    "reinforce-by-episode": sound("reinforce", ("EPISODES = 3", "EPISODES = 1"), says="decays by 0.9 "),
    "whole-returns": sound(
        "reinforce",
        ("EPISODES = 3", "EPISODES = 1"),
        ("returns = (returns - returns.mean()) / (returns.std() + 1e-8)", "returns[:] = sum(rewards)"),
        says="whole return",
    ),
    "baseline": sound("baseline", says="bootstraps nothing"),
    "sac": sound("sac", says="trains on one env"),
    "ddpg": sound("ddpg", says="own limit of 40 steps"),
    "async-a2c": sound("async_a2c", says="from the value of the step before"),
    "recurrent": sound("recurrent", says="decays by 0.891"),
    "gru": sound("recurrent", ("nn.LSTM", "nn.GRU"), says="decays by 0.891"),
    "image-dqn": sound("image_dqn", says="target layers followed"),
    "prioritised-c51": sound("prioritised_c51"),
    "by-hand": sound("by_hand", says="from the final observation"),
    "agents": sound("agents", says="from the final observation"),
    "native-vector": sound(
        "normalised_ppo",
        ("Pendulum", "CartPole"),
        (', vectorization_mode="sync"', ""),
        ("Linear(3,", "Linear(4,"),
        ("action.numpy()", "(action[:, 0] > 0).long().numpy()"),
    ),
    "penalised-ppo": sound(
        "normalised_ppo",
        ('vectorization_mode="sync"', 'vectorization_mode="sync", wrappers=[Penalty]'),
        ("def collect(", PENALTY + "def collect("),
    ),
    "curious-dqn": sound(
        "dqn",
        ("wanted = rewards +", "wanted = rewards + novelty(followings).square().mean(1) +"),
        ("memory =", "novelty = nn.Linear(4, 8)\nmemory ="),
    ),
    "batch-norm-dqn": sound("dqn", ("nn.ReLU(),", "nn.BatchNorm1d(64), nn.ReLU(),"), ("random.random() < 0.5", "True")),
    "compiled-dqn": sound("dqn", ("optimizer = ", "q, target = torch.compile(q), torch.compile(target)\noptimizer = ")),
    "skips-truncations": sound(
        "dqn", ("    memory.append(", "    truncated or memory.append("), says="needs no bootstrap"
    ),
    "repeats-actions": sound(
        "sac", ("= env.step(action)", "= repeated(action)"), ("def descend(", REPEATED + "def descend(")
    ),
    "counts-episodes": sound(
        "dqn",
        ("range(1500)", "range(10_000)"),
        ("state, _ = env.reset()", "state, episodes = env.reset()[0], 0"),
        (
            "    if step >= 1000",
            "    if (episodes := episodes + terminated + truncated) == 60:\n        break\n    if step >= 1000",
        ),
    ),
    "stops-when-solved": sound(
        "dqn",
        ("CartPole-v1", "Acrobot-v1"),
        ("Linear(4,", "Linear(6,"),
        ("Linear(64, 2)", "Linear(64, 3)"),
        (
            "    if step % 200 == 0",
            "    if step > 1150 and sum(x[2] for x in memory) > -0.9 * step:\n        break\n    if step % 700 == 0",
        ),
        says="target layers followed",
    ),
    "reference": sound("reference", says="decays by 0.882"),
    "resets-as-it-is-made": sound(
        "reinforce",
        (
            'env = gym.make("CartPole-v1")',
            """class Eager(gym.make("CartPole-v1").unwrapped.__class__):
    def __init__(self):
        super().__init__()
        self.reset()


env = gym.make(gym.envs.registration.EnvSpec("Eager-v0", Eager, max_episode_steps=500))""",
        ),
    ),
    "ranks-ddp": sound("ranks", says="2 ranks kept 4 weight tensors alike"),
    "ranks-fsdp": sound("ranks --sharing fsdp", says="they have shards"),
    "ranks-by-hand": sound("ranks --sharing by-hand", says="2 ranks kept"),
    "ranks-now-and-then": sound("ranks --sharing now-and-then", says="2 ranks kept"),
}

SB3 = {
    f"sb3-{name}": sound(f"sb3 {name}", says="from the final observation")
    for name in ("ppo", "normalised-ppo", "sde-ppo", "a2c", "dqn", "sac", "sde-sac", "td3", "ddpg")
}

BROKEN = {
    "old-info-key": broken("vector_ppo", "survives_episode_ends", ("final_obs", "final_observation"), says="KeyError"),
    "no-final-state": broken(
        "dqn",
        "survives_episode_ends",
        ("reward, following, terminated))", "reward, None if terminated else following, terminated))"),
        says="at a termination",
    ),
    "reward-overwritten": broken("vector_ppo", "rewards_used", ("torch.as_tensor(reward),", "0,")),
    "reward-left-out": broken("sac", "rewards_used", ("rewards[:, 0] + ", "")),
    "ppo-reward-late": broken(
        "vector_ppo", "rewards_aligned", ("delta = rewards[t]", "delta = rewards[t - 1] * (t > 0)")
    ),
    "dqn-reward-late": broken(
        "dqn",
        "rewards_aligned",
        ("state, _ = env.reset()", "state, before = env.reset()[0], 0.0"),
        ("action, reward, following, terminated))", "action, before, following, terminated))\n    before = reward"),
        says="the step after its own",
    ),
    "envs-mixed": broken(
        "vector_ppo",
        "rewards_aligned",
        ("returns = advantages + values", "returns = (advantages + values).T"),
        says="not to its own",
    ),
    "advantages-not-shuffled": broken(
        "vector_ppo",
        "rewards_aligned",
        (
            "advantage = (advantage -",
            "advantage = batch[3][: len(chosen)].clone()\n            advantage = (advantage -",
        ),
    ),
    "returns-reversed": broken("reinforce", "rewards_aligned", ("returns.insert(0, total)", "returns.append(total)")),
    "loss-broadcasts": broken(
        "dqn", "samples_independent rewards_aligned", (".squeeze(1), wanted", ", wanted"), says="every sample alike"
    ),
    "leak-at-truncation": broken(
        "normalised_ppo", "credit_stays_in_episode", ("(1 - done[t])", "(1 - terminated[t])"), says="earlier episodes"
    ),
    "no-mask": broken("reinforce", "credit_stays_in_episode", (" * (not end)", "")),
    "mask-one-late": broken(
        "vector_ppo",
        "credit_stays_in_episode ...",
        ("LAMBDA * (1 - dones[t])", "LAMBDA * (1 - dones[t - 1])"),
    ),
    "n-step-leak": broken(
        "image_dqn", "credit_stays_in_episode ...", (" or (recent and (terminated or truncated))", "")
    ),
    "reward-shared": broken(
        "vector_ppo", "credit_stays_in_episode", ("torch.as_tensor(reward),", "reward.mean(),"), says="other envs"
    ),
    "envs-joined": broken(
        "vector_ppo",
        "credit_stays_in_episode ...",
        ("        returns = advantages + values", JOINED + "        returns = advantages + values"),
        says="other envs",
    ),
    "dqn-never-stops": broken("dqn", "stops_at_termination", (" * (1 - dones)", "")),
    "ppo-never-stops": broken("normalised_ppo", "stops_at_termination", *ON_A_HILL, (" * (1 - terminated)", "")),
    "c51-never-stops": broken("prioritised_c51", "stops_at_termination", (" * (1 - d)", "")),
    "done-is-both": broken(
        "dqn",
        "bootstraps_on_truncation",
        ("following, terminated))", "following, terminated or truncated))"),
        says="from nothing",
    ),
    "shaped-done-is-both": broken(
        "dqn",
        "bootstraps_on_truncation",
        ("    memory.append(", SHAPED),
        ("following, terminated))", "following, terminated or truncated))"),
        ("smooth_l1_loss", "mse_loss"),
    ),
    "a2c-no-bootstrap": broken("async_a2c", "bootstraps_on_truncation", ("0.95 * value.detach() *", "0 *")),
    "from-the-reset": broken(
        "vector_ppo", "bootstraps_on_truncation", ('info["final_obs"][env]', "observation[env]"), says="next episode"
    ),
    "next-step-ppo": broken("vector_ppo", "bootstraps_on_truncation no_filler_steps", NEXT_STEP, NO_BOOTSTRAP),
    "filler-unmasked": broken("normalised_ppo", "no_filler_steps", ("valid > 0", "valid >= 0")),
    "critic-left-out": broken(
        "vector_ppo",
        "all_weights_train",
        ("[*actor.parameters(), *critic.parameters()]", "[*actor.parameters()]"),
        says="6 of 12",
    ),
    "second-critic-left-out": broken(
        "sac", "all_weights_train", ("Adam(critics.parameters())", "Adam(critics[0].parameters())")
    ),
    "no-step": broken("dqn", "all_weights_train", ("optimizer.step()", "pass")),
    "no-zero-grad": broken("vector_ppo", "gradients_cleared", ("optimizer.zero_grad()", "pass")),
    "wrong-zero-grad": broken("ddpg", "gradients_cleared", ("for_actor.zero_grad()", "for_critic.zero_grad()")),
    "by-hand-uncleared": broken("by_hand", "gradients_cleared", ("weight.grad.zero_()", "pass")),
    "target-never-copied": broken("dqn", "targets_follow", ("step % 200 == 0", "step % 200 == 200")),
    "polyak-backwards": broken(
        "sac", "targets_follow", ("own.data.lerp_(source.data", "source.data.lerp_(own.data"), ("10_000_000", "700")
    ),
    "one-seed": broken("vector_ppo", "distinct_seeds", ("seed=SEED)", "seed=[SEED] * ENVS)")),
    "one-seed-async": broken("async_a2c", "distinct_seeds", ("[7, 8]", "[7, 7]"), says="the seed 7"),
    "reference-leaks": broken(
        "reference",
        "credit_stays_in_episode ...",
        ("gae(rewards, values, following, ends,", "gae(rewards, values, following, ends & False,"),
    ),
    "reference-no-bootstrap": broken(
        "reference",
        "bootstraps_on_truncation",
        ("gae(rewards, values, following,", "gae(rewards, values, following * ~ends,"),
    ),
    "ranks-bypass": broken("ranks --bug bypass", "ranks_agree", says="drift apart"),
    "forked-ranks-bypass": broken("ranks --bug bypass --forks", "ranks_agree", says="drift apart"),
    "ranks-never-average": broken("ranks --bug bypass --sharing by-hand", "ranks_agree", says="drift apart"),
    "ranks-no-broadcast": broken("ranks --bug no-broadcast --sharing by-hand", "ranks_agree", says="began with other"),
    "ranks-one-seed": broken("ranks --bug one-seed", "distinct_seeds", says="ranks collect the same data"),
    "ranks-fsdp-leak": broken("ranks --bug leak --sharing fsdp", "credit_stays_in_episode"),
}

_PEERS = {
    "sb3_contrib": ("recurrent-ppo", "maskable-ppo", "trpo", "qrdqn", "tqc", "crossq"),
    "skrl": ("ppo", "sac", "td3", "dqn"),
    "tianshou": ("ppo", "a2c", "trpo", "dqn", "drqn", "rainbow", "sac", "td3"),
    "torchrl": ("ppo", "recurrent-ppo", "sac", "td3", "dqn"),
    "rsl_rl": ("ppo", "normalised-ppo", "recurrent-ppo", "beta-ppo", "sac"),
}
#: Named `library-learner`. None of these libraries is a dependency.
PEERS = {
    f"{library}-{learner}": sound(f"{'sb3' if library == 'sb3_contrib' else f'with_{library}'} {learner}")
    for library, learners in _PEERS.items()
    for learner in learners
}
# Its `compute_gae` is not told of truncations, and `skrl_stored_state.py` shows the last of these with no audit.
PEERS["skrl-recurrent-ppo"] = broken(
    "with_skrl recurrent-ppo", "credit_stays_in_episode bootstraps_on_truncation learns_as_it_acts"
)

#: What the audit cannot judge, or must not blame on an episode's end.
UNCLEAR = {
    "weighs-by-hand": unclear(
        "by_hand",
        ("(error**2 - error.detach() * choice.log_prob(action))", "(codes[state] @ values + choice.log_prob(action))"),
        ("weight -= 0.01 *", "weight += 0.01 * error *"),
        says="a changed reward changes the update",
    ),
    "numpy": unclear("numpy_q", says="the learner is not torch"),
    "clock-seed": unclear(
        "dqn", ("env = gym", "torch.manual_seed(__import__('time').time_ns())\nenv = gym"), says="two equal twins"
    ),
    "too-short": unclear("dqn", ("range(1500)", "range(100)"), says="no update came"),
    "typo": unclear("dqn", ("optimizer.step()", "optimiser.step()"), says="NameError"),
    "no-env": unclear("dqn", ("state, _ = env.reset()", "raise SystemExit"), says="no Gymnasium"),
    "needs-real-info": unclear(
        "async_a2c",
        (
            'self.np_random.random() < 0.1, self.steps == 30, {"steps": self.steps}',
            'self.steps == 4, False, {"won": 1} if self.steps == 4 else {}',
        ),
        (
            "            steps.append(",
            '            won = info["final_info"]["won"] if terminated.any() else 0\n            steps.append(',
        ),
        ("AsyncVectorEnv", "SyncVectorEnv"),
        says="KeyError",
    ),
}

#: The sound scripts that are tried on 20 seeds.
SHAPES = (
    *("vector-ppo", "normalised-ppo", "dqn", "reinforce", "baseline", "sac", "async-a2c", "recurrent", "image-dqn"),
    *("prioritised-c51", "agents", "td3", "recurrent-ppo", "batch-reinforce"),
)
