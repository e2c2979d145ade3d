"""Sound choices that look like bugs, each beside the bugs that it must not hide."""

from tests.audit.cases import NO_BOOTSTRAP, ON_A_HILL, SHAPED, Case, broken, sound, unclear

FINAL, BEFORE = "from the final observation", "from the value of the step before"
DONE_IS_BOTH = ("following, terminated))", "following, terminated or truncated))")
NO_MASK = (" * (1 - dones)", "")


def before(line, code):
    return line, code + line


# Bonuses that are computed from the next observation.

ICM = (
    before(
        "memory = deque",
        """encoder, dynamics, inverse = nn.Linear(4, 16), nn.Linear(17, 16), nn.Linear(32, 2)
for_icm = torch.optim.Adam(nn.ModuleList([encoder, dynamics, inverse]).parameters())
""",
    ),
    before(
        "        with torch.no_grad():",
        """        now, then = encoder(states).tanh(), encoder(followings).tanh()
        surprise = (dynamics(torch.cat([now, actions[:, None]], 1)) - then.detach()).square().mean(1)
        for_icm.zero_grad()
        (surprise.mean() + nn.functional.cross_entropy(inverse(torch.cat([now, then], 1)), actions.long())).backward()
        for_icm.step()
        rewards = rewards + surprise.detach()
""",
    ),
)
GREAT = ("+ surprise.detach()", "+ 100 * surprise.detach()")  # every error is beyond the cap of Huber's loss
WHILE_ALIVE = ("+ surprise.detach()", "+ surprise.detach() * (1 - lost)")
KEEPS_BOTH_FLAGS = (
    ("following, terminated))", "following, terminated or truncated, terminated))"),
    ("followings, dones =", "followings, dones, lost ="),
)
OWN_WEIGHTS = ("copy.deepcopy(q)", "nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 2))")
LATE_COPY = ("step % 200 == 0", "step % 200 == 199 and step > 1100")
ONE_LAYER = (
    ("torch.cat([for_rewards(observations), for_bonuses(observations)], -1)", "for_both(observations)"),
    (
        "for_rewards, for_bonuses, predictor = network(2), network(1), network(1)",
        "for_both, predictor = network(2), network(2)",
    ),
    ("for_rewards, for_bonuses, predictor]", "for_both, predictor]"),
)
ONE_STREAM = ("= advantages_of(rewards,", "= advantages_of(rewards + bonuses,")
RND_NO_MASK, RND_BOTH = (
    ("1 - terminated, 1 - done", "always, 1 - done"),
    ("1 - terminated, 1 - done", "1 - done, 1 - done"),
)
A2C_BONUS = (
    before("    optimizer = torch", "    novelty = nn.Sequential(nn.Linear(2, 8), nn.Tanh())\n"),
    before(
        "            steps.append(",
        """            reached = torch.tensor(observation["place"])
            for env in np.flatnonzero(terminated | truncated):
                reached[env] = torch.tensor(info["final_obs"][env]["place"])
            reward += novelty(reached).square().sum(1).detach()
""",
    ),
)
SAC_BONUS = (
    before("memory = np", "dynamics = network(4, 3)\nfor_dynamics = torch.optim.Adam(dynamics.parameters())\n"),
    before(
        "    with torch.no_grad():",
        """    surprise = (dynamics(torch.cat([observations, actions], 1)) - followings).square().sum(1, keepdim=True)
    descend(for_dynamics, surprise.mean())
    rewards = rewards + surprise.detach()
""",
    ),
)
PPO_BONUS = (
    before("    optimizer = torch", "    novelty = nn.Linear(2, 8)\n"),
    before(
        "            following = torch.cat(",
        """            reached = torch.cat([observations[1:], torch.tensor(observation)[None]])
            rewards += novelty(reached).square().mean(-1)
""",
    ),
)

BONUSES = {
    "icm-dqn": sound("dqn", *ICM, says=FINAL),
    "icm-dqn-never-stops": broken("dqn", "stops_at_termination", *ICM, NO_MASK),
    "icm-dqn-done-is-both": broken("dqn", "bootstraps_on_truncation", *ICM, DONE_IS_BOTH),
    "great-bonus": sound("dqn", *ICM, GREAT, says=FINAL),
    "great-bonus-never-stops": broken("dqn", "stops_at_termination", *ICM, GREAT, NO_MASK),
    "great-bonus-done-is-both": broken("dqn", "bootstraps_on_truncation", *ICM, GREAT, DONE_IS_BOTH),
    "bonus-while-alive": broken("dqn", "bootstraps_on_truncation", *ICM, WHILE_ALIVE, *KEEPS_BOTH_FLAGS),
    "bonus-and-own-target": sound("dqn", *ICM, OWN_WEIGHTS, LATE_COPY, says=FINAL),
    "bonus-and-own-target-never-stops": broken("dqn", "stops_at_termination", *ICM, OWN_WEIGHTS, LATE_COPY, NO_MASK),
    "rnd-ppo": sound("rnd_ppo", says=FINAL),
    "rnd-ppo-never-stops": broken("rnd_ppo", "stops_at_termination", RND_NO_MASK),
    "rnd-ppo-done-is-both": broken("rnd_ppo", "bootstraps_on_truncation", RND_BOTH),
    "rnd-values-in-one-layer": sound("rnd_ppo", *ONE_LAYER, says=FINAL),
    "rnd-in-one-stream": sound("rnd_ppo", ONE_STREAM, ("network(16)", "network(1)"), says=FINAL),
    "rnd-in-one-stream-done-is-both": broken("rnd_ppo", "bootstraps_on_truncation", ONE_STREAM, RND_BOTH),
    "curious-a2c": sound("async_a2c", *A2C_BONUS, says=BEFORE),
    "curious-a2c-no-bootstrap": broken(
        "async_a2c", "bootstraps_on_truncation", *A2C_BONUS, ("0.95 * value.detach() *", "0 *")
    ),
    "curious-sac": sound("sac", *SAC_BONUS, says=FINAL),
    "curious-sac-done-is-both": broken(
        "sac", "bootstraps_on_truncation", *SAC_BONUS, ("*following, terminated", "*following, terminated or truncated")
    ),
    "curious-normalised-ppo": sound("normalised_ppo", *ON_A_HILL, *PPO_BONUS, says=FINAL),
    "curious-normalised-ppo-never-stops": broken(
        "normalised_ppo", "stops_at_termination", *ON_A_HILL, *PPO_BONUS, (" * (1 - terminated)", "")
    ),
    "curious-reinforce": sound(
        "reinforce",
        before("optimizer = ", "novelty = nn.Linear(4, 8)\n"),
        ("rewards.append(reward)", "rewards.append(reward + novelty(torch.tensor(state)).square().mean().item())"),
        says="no value function",
    ),
    "curious-baseline": sound(
        "baseline",
        before("optimizer = ", "novelty = nn.Linear(2, 8)\n"),
        ("float(state[0])", "novelty(torch.tensor(state)).square().mean().item() * (not done)"),
        says="bootstraps nothing",
    ),
    "curious-c51": sound(
        "prioritised_c51",
        before("for step in", "novelty = nn.Linear(4, 8).requires_grad_(False)\n"),
        ("moved = (r +", "moved = (r + novelty(s2).square().mean(1, keepdim=True) +"),
        says=FINAL,
    ),
    "penalty-hides-no-cap": broken(
        "dqn", "bootstraps_on_truncation", ("    memory.append(", SHAPED), ("- 3 *", "- 100 *"), DONE_IS_BOTH
    ),
}

# Copies that stay as they were.

FIXED = "a copy that stays fixed is no target"
FROZEN_ACTOR = ("import os", "import copy\nimport os"), before("weights = [", "frozen = copy.deepcopy(actor)\n")
BRIEFLY = ("range(20_000)", "range(3)")
KL_IN_LOSS = before(
    "            optimizer.zero_grad()",
    """            reference = torch.distributions.Categorical(logits=frozen(seen).detach())
            policy_loss += 0.1 * torch.distributions.kl_divergence(policy, reference).mean()
""",
)
KL_IN_REWARD = before(
    "            for env in np.flat",
    """            reference = torch.distributions.Categorical(logits=frozen(observations[t]))
            rewards[t] -= 0.1 * (log_probs[t] - reference.log_prob(action))
""",
)
ANCHOR = (
    before("memory = deque", "anchor = copy.deepcopy(q).requires_grad_(False)\n"),
    before("        optimizer.zero_grad()", "        loss += 0.1 * (q(states) - anchor(states)).square().mean()\n"),
)
NEVER_COPIED = ("step % 200 == 0", "step % 200 == 200")

COPIES = {
    "kl-in-the-loss": sound("vector_ppo", *FROZEN_ACTOR, KL_IN_LOSS, BRIEFLY, says=FIXED),
    "kl-in-the-reward": sound("vector_ppo", *FROZEN_ACTOR, KL_IN_REWARD, says=FIXED),
    "kl-to-a-whole-agent": sound(
        "normalised_ppo",
        before("import gym", "import copy\n"),
        before("    optimizer = torch", "    frozen = copy.deepcopy(agent).requires_grad_(False)\n"),
        before(
            "            (loss + nn",
            "            loss += torch.distributions.kl_divergence(policy, frozen(observations[keep])[0]).mean()\n",
        ),
        says=FIXED,
    ),
    "kl-reinforce": sound(
        "reinforce",
        before("import gym", "import copy\n"),
        before("optimizer = ", "frozen = copy.deepcopy(policy).eval()\n"),
        before("            action = choice", "            reference = frozen(torch.from_numpy(state))\n"),
        ("append(reward)", "append(reward - 0.1 * (choice.log_prob(action) - reference[action].log()).item())"),
        says=FIXED,
    ),
    "own-target-follows": sound(
        "dqn",
        OWN_WEIGHTS,
        ("step % 200 == 0", "step > 1000"),
        (
            "target.load_state_dict(q.state_dict())",
            "[own.data.lerp_(new.data, 0.001) for own, new in zip(target.parameters(), q.parameters())]",
        ),
        says="followed",
    ),
    "own-target-never-copied": broken("dqn", "targets_follow", OWN_WEIGHTS, NEVER_COPIED),
    "anchored-dqn": sound("dqn", *ANCHOR, says=FIXED),
    "anchored-dqn-never-copied": broken("dqn", "targets_follow", *ANCHOR, NEVER_COPIED),
    "stale-target-never-stops": broken("dqn", "stops_at_termination targets_follow", NEVER_COPIED, NO_MASK),
    "stale-target-great-bonus": broken("dqn", "targets_follow", *ICM, GREAT, NEVER_COPIED),
    "stale-c51-target": broken(
        "prioritised_c51", "targets_follow", ("own.lerp_(source.detach(), 0.01)", "pass"), ("10_000_000", "700")
    ),
    "stale-target-actor": broken(
        "ddpg",
        "targets_follow",
        ("((old_actor, actor), (old_critic, critic))", "[(old_critic, critic)]"),
        ("100_000", "40"),
    ),
    "stale-critic-of-ppo": broken(
        "vector_ppo",
        "targets_follow",
        *FROZEN_ACTOR,
        ("deepcopy(actor)", "deepcopy(critic)"),
        ("critic(observations[t])", "frozen(observations[t])"),
        ("critic(torch.as_tensor(", "frozen(torch.as_tensor("),
        BRIEFLY,
    ),
    "stale-copy-acts": broken(
        "vector_ppo", "targets_follow", *FROZEN_ACTOR, ("actor(observations[t])", "frozen(observations[t])"), BRIEFLY
    ),
    "stale-old-policy": broken(
        "vector_ppo",
        "targets_follow",
        *FROZEN_ACTOR,
        before(
            "            ratio = ",
            "            before = torch.distributions.Categorical(logits=frozen(seen)).log_prob(taken).detach()\n",
        ),
        BRIEFLY,
    ),
}

# Ends that the script ignores, that the env cannot give, or that the script makes itself.

IGNORES_TRUNCATION = ("if terminated or truncated", "if terminated")
RESETS_BY_COUNT = ("if terminated or truncated else following", "if (step + 1) % 200 == 0 else following")
SAC_NO_MASK = (" * (1 - dones[:, 0])", "")


def limited(flags):
    """A wrapper that ends each episode at its 30th step, and gives these flags."""
    wrapper = f"""class Limit(gym.Wrapper):
    def reset(self, **keywords):
        self.steps = 0
        return self.env.reset(**keywords)

    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.steps += 1
        return observation, reward, {flags}, info


env = Limit(gym.make("CartPole-v1"))"""
    return 'env = gym.make("CartPole-v1")', wrapper


def own_env(step):
    """An env class of the script's own, with no TimeLimit around it."""
    source = f"""class Own(gym.Env):
    observation_space, action_space = gym.spaces.Box(-1, 1, (4,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(4, np.float32), {{}}

    def step(self, action):
        self.steps += 1
        {step}


env = Own()"""
    return 'env = gym.make("CartPole-v1")', source


ENDS = {
    "ignores-truncation": broken("dqn", "survives_episode_ends", IGNORES_TRUNCATION, says="ignores `truncated`"),
    "ignores-termination": broken(
        "dqn", "survives_episode_ends", ("if terminated or truncated", "if truncated"), says="ignores `terminated`"
    ),
    "reinforce-ignores-truncation": broken(
        "reinforce", "survives_episode_ends", ("terminated or truncated", "terminated"), says="ignores `truncated`"
    ),
    "sac-ignores-truncation": broken("sac", "survives_episode_ends", IGNORES_TRUNCATION, says="ignores `truncated`"),
    "ignores-its-envs-limit": broken(
        "dqn",
        "survives_episode_ends",
        own_env("return np.ones(4, np.float32), 1.0, self.steps > 10**6, self.steps == 50, {}"),
        IGNORES_TRUNCATION,
    ),
    "env-resets-itself": unclear(
        "dqn",
        own_env(
            "return self.reset()[0] if (over := self.steps == 50) else np.ones(4, np.float32), 1.0, over, False, {}"
        ),
        ("env.reset()[0] if terminated or truncated else following", "following"),
        says="if it resets itself",
    ),
    "env-never-truncates": sound(
        "dqn",
        own_env("return np.ones(4, np.float32), 1.0, random.random() < 0.1, False, {}"),
        IGNORES_TRUNCATION,
        says="the env has no truncation",
    ),
    "pendulum-needs-no-mask": sound("sac", SAC_NO_MASK, says="the env has no termination"),
    "pendulum-ppo-needs-no-mask": sound("normalised_ppo", (" * (1 - terminated)", ""), says="has no termination"),
    "pendulum-masks-truncations": broken(
        "sac", "bootstraps_on_truncation", ("*following, terminated", "*following, truncated"), says="neither from"
    ),
    "resets-at-the-envs-limit": sound("sac", SAC_NO_MASK, RESETS_BY_COUNT, says="env's own limit of 200 steps"),
    "resets-before-the-envs-limit": sound(
        "dqn",
        ("state, _ = env.reset()", "state, length = env.reset()[0], 0"),
        (
            "    state = env.reset()[0] if terminated or truncated else following",
            "    state, length = (env.reset()[0], 0) if terminated or length == 39 else (following, length + 1)",
        ),
        says="script's own limit of 40 steps",
    ),
    "wrapper-truncates": sound("dqn", limited("terminated, truncated or self.steps == 30"), says=FINAL),
    "wrapper-terminates-at-a-limit": broken(
        "dqn",
        "bootstraps_on_truncation",
        limited("terminated or self.steps == 30, truncated"),
        says="the script's own limit of 30 steps is taken for a true end",
    ),
    "filler-after-truncations": broken(
        "normalised_ppo", "no_filler_steps", ("following, terminated | truncated\n", "following, terminated\n")
    ),
}

# Where a truncation's value comes from, under a normaliser that carries every change to all later observations.

NORMALISED = ("RecordEpisodeStatistics(", "NormalizeObservation(")
SOURCES = {
    "normalised-final": sound("vector_ppo", NORMALISED, says=FINAL),
    "normalised-step-before": sound(
        "vector_ppo", NORMALISED, ('critic(torch.as_tensor(info["final_obs"][env]))[0]', "values[t, env]"), says=BEFORE
    ),
    "normalised-from-the-reset": broken(
        "vector_ppo",
        "bootstraps_on_truncation",
        NORMALISED,
        ('info["final_obs"][env]', "observation[env]"),
        says="next episode",
    ),
    "normalised-no-bootstrap": broken("vector_ppo", "bootstraps_on_truncation", NORMALISED, NO_BOOTSTRAP),
    "from-another-env": broken(
        "vector_ppo",
        "bootstraps_on_truncation",
        ('info["final_obs"][env]', "observation[env - 1]"),
        says="neither from",
    ),
}

# Seeds that do not go through `reset`.


def constructed(seeds, reset="envs.reset()"):
    """Each env is given its seed when it is made, and draws from a generator of its own."""
    return (
        before(
            "    def reset(",
            "    def __init__(self, seed):\n        self.chance = np.random.default_rng(seed)\n\n",
        ),
        ("self.np_random", "self.chance"),
        ("AsyncVectorEnv([Errand] * 2", f"SyncVectorEnv([lambda seed=seed: Errand(seed) for seed in {seeds}]"),
        ("envs.reset(seed=[7, 8])", reset),
    )


SEEDS = {
    "one-constructor-seed": broken("async_a2c", "distinct_seeds", *constructed((3, 3)), says="in the same state"),
    "reset-seeds-ignored": broken(
        "async_a2c",
        "distinct_seeds",
        *constructed((3, 3), "envs.reset(seed=[7, 8])"),
        ("super().reset(seed=seed)", "pass"),
    ),
    "constructor-seeds": sound("async_a2c", *constructed((3, 4), "envs.reset(seed=[7, 7])")),
    "unseeded-constructors": sound("async_a2c", *constructed((None, None))),
    "one-shared-generator": sound("async_a2c", *constructed("[np.random.default_rng(3)] * 2")),
}

LOOKALIKES: dict[str, Case] = BONUSES | COPIES | ENDS | SOURCES | SEEDS
