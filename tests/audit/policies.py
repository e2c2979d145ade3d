"""Bugs in the policy, actions, memory, targets and replay, and the sound choices that resemble them."""

from tests.audit.cases import Case, broken, sound
from tests.audit.lookalikes import before

IN_LEARNING = "logits=actor(seen))"
BATCH_NORM = ("nn.ReLU(),", "nn.BatchNorm1d(64), nn.ReLU(),")
ACTS_IN_EVAL = ("int(q(torch.tensor(state)).argmax())", "int(q.eval()(torch.tensor(state)[None]).argmax())")
LEARNS_IN_TRAIN = ("q(states).gather", "q.train()(states).gather")
EVAL_TARGET = ("copy.deepcopy(q)", "copy.deepcopy(q).eval()")
DQN_WITH_BATCH_NORM = (BATCH_NORM, ACTS_IN_EVAL, LEARNS_IN_TRAIN, EVAL_TARGET)
ONE_OPTIMIZER_FOR_BOTH = ("AdamW(q.parameters()", "AdamW([*q.parameters(), *target.parameters()]")
CRITICS_WITH_BATCH_NORM = (
    ("network(5, 1), network(5, 1)", "[nn.Sequential(nn.BatchNorm1d(5), network(5, 1)) for _ in range(2)]"),
    ("copy.deepcopy(critics)", "copy.deepcopy(critics).eval()"),
)
WITH_DROPOUT = ("nn.Tanh(), nn.Linear(32, 2)", "nn.Tanh(), nn.Dropout(0.1), nn.Linear(32, 2)")
MASKED_LOSS = (
    (
        "(x[real] for x in (features,",
        "(x for x in (features,",
    ),
    (
        "(advantage - advantage.mean()) / (advantage.std()",
        "(advantage - advantage[real].mean()) / (advantage[real].std()",
    ),
    ("- gain).mean()", "- gain)[real].mean()"),
)
PACKED = (
    "            features, _ = memory(inputs, first_states[chosen][None])\n",
    """            packed = nn.utils.rnn.pack_padded_sequence(inputs, mask.sum(0), enforce_sorted=False)
            features, _ = memory(packed, first_states[chosen][None])
            features, _ = nn.utils.rnn.pad_packed_sequence(features, total_length=len(inputs))
""",
)
NOISY = (
    before(
        'env = gym.make("CartPole-v1")',
        """class Noisy(nn.Linear):
    def forward(self, features):
        return nn.functional.linear(features, self.weight + 0.05 * torch.randn_like(self.weight), self.bias)


""",
    ),
    ("nn.Linear(64, 2)", "Noisy(64, 2)"),
    ("random.random() < 0.5", "False"),
)
STICKY = ('gym.make("CartPole-v1")', 'gym.wrappers.StickyAction(gym.make("CartPole-v1"), 0.25)')
NOISE = "torch.randn(ENVS, 2)"
DRAW = "memory[torch.randint(stored, (64,))]"

SOUND_POLICIES = {
    "batch-reinforce": sound("batch_reinforce", says="decays by 0.99 "),
    "recurrent-ppo": sound("recurrent_ppo", says="its ratio is 1"),
    "recurrent-ppo-masked": sound("recurrent_ppo", *MASKED_LOSS, says="padded samples got no gradient"),
    "recurrent-ppo-packed": sound("recurrent_ppo", PACKED, says="its ratio is 1"),
    "recurrent-ppo-mostly-padding": sound(
        "recurrent_ppo", ("in spans]) for column", "in spans] + [column[:, 0]])[:, :-1] for column"), says="ratio is 1"
    ),
    "stepwise-lstm": sound("stepwise_lstm", says="its ratio is 1"),
    "image-ppo": sound("image_ppo", says="its ratio is 1"),
    "td3": sound("td3", says="its 2 envs and 2 dimensions explore with noise of their own"),
    "climbs-its-objective": sound(
        "batch_reinforce", ("1e-2)", "1e-2, maximize=True)"), ("(-log_probs", "(log_probs"), says="favour the action"
    ),
    "learns-costs": sound(
        "dqn",
        ("wanted = rewards", "wanted = -rewards"),
        (".max(1)", ".min(1)"),
        (".argmax()", ".argmin()"),
        says="favour",
    ),
    "small-minibatches": sound("vector_ppo", (".chunk(4)", ".chunk(16)"), says="nothing is bootstrapped past"),
    "much-entropy": sound("vector_ppo", ("0.01 * policy.entropy().mean()", "0.1 * policy.entropy().sum()")),
    "torques-from-a-list": sound(
        "dqn",
        ("CartPole-v1", "Pendulum-v1"),
        ("Linear(4,", "Linear(3,"),
        ("Linear(64, 2)", "Linear(64, 5)"),
        ("env.action_space.sample()", "random.randrange(5)"),
        ("env.step(action)", "env.step([action - 2.0])"),
        says="the one that the env got",
    ),
    "sticky-actions": sound("dqn", STICKY, says="the one that the env got"),
    "noisy-dqn": sound("dqn", *NOISY, says="the one that the env got"),
    "no-target": sound("dqn", ("target(followings)", "q(followings)"), says="no weight is copied onto itself"),
    "statistics-copied": sound("dqn", *DQN_WITH_BATCH_NORM, says="running statistics move too"),
    "statistics-move-early": sound(
        "dqn",
        *DQN_WITH_BATCH_NORM,
        ("step >= 1000 and step % 4 == 0", "step >= 64"),
        ONE_OPTIMIZER_FOR_BOTH,
        says="running statistics move too",
    ),
    "goals-in-hindsight": sound("hindsight", says="the one that the env got"),
    "one-step-ratio": sound(
        "vector_ppo",
        ("range(4)", "range(1)"),
        (".chunk(4)", ".chunk(1)"),
        ("- before)", "- policy.log_prob(taken).detach())"),
        says="rightly always 1",
    ),
    "normaliser-in-the-policy": sound(
        "batch_reinforce",
        ("optimizer = ", "spread = gym.wrappers.utils.RunningMeanStd(shape=4)\nbare = policy\noptimizer = "),
        ("while True:", "policy = lambda x: bare(((x - spread.mean) / spread.var**0.5).float())\nwhile True:"),
        before("    log_probs = ", "    spread.update(states.numpy())\n"),
        says="but for a running normaliser",
    ),
    "normalised-recurrent-ppo": sound(
        "recurrent_ppo",
        ('"sync",', '"sync", wrappers=[gym.wrappers.NormalizeObservation],'),
        says="remembers nothing of another episode or env",
    ),
}

BROKEN_POLICIES = {
    # The update seeks reward.
    "policy-loss-flipped": broken(
        "vector_ppo", "update_seeks_reward", ("(policy_loss -", "(-policy_loss -"), says="avoid"
    ),
    "gaussian-loss-flipped": broken("normalised_ppo", "update_seeks_reward", ("-torch.min(", "torch.min(")),
    "reinforce-flipped": broken("reinforce", "update_seeks_reward", ("[-log_prob", "[log_prob")),
    "shared-head-flipped": broken("async_a2c", "update_seeks_reward", ("(-log_prob *", "(log_prob *")),
    "value-loss-flipped": broken("vector_ppo", "update_seeks_reward", ("+ 0.5 * value_loss", "- 0.5 * value_loss")),
    "actor-descends": broken("td3", "update_seeks_reward", ("(-critics(", "(critics("), says="descends its critic"),
    "sac-descends": broken("sac", "update_seeks_reward", ("log_prob - values(critics", "log_prob + values(critics")),
    "reward-negated": broken("dqn", "update_seeks_reward", ("wanted = rewards", "wanted = -rewards"), says="lowers"),
    "chooses-the-worst": broken("dqn", "update_seeks_reward", (".argmax()", ".argmin()"), says="lowest value"),
    # The credited action is the env's.
    "actions-late": broken(
        "vector_ppo",
        "actions_aligned ...",
        ("actions[t], log_probs[t]", "actions[(t + 1) % STEPS], log_probs[t]"),
        says="step before",
    ),
    "gaussian-actions-late": broken(
        "normalised_ppo", "actions_aligned ...", ("actions[keep]", "actions.roll(1, 0)[keep]"), says="step before"
    ),
    "action-drawn-again": broken(
        "normalised_ppo", "actions_aligned ...", ("log_prob(actions[keep])", "log_prob(policy.sample())")
    ),
    "greedy-credited": broken(
        "dqn",
        "actions_aligned",
        ("append((state, action,", "append((state, int(q(torch.tensor(state)).argmax()),"),
        ("< 0.5", "< 0.1"),
    ),
    "dqn-action-late": broken(
        "dqn",
        "actions_aligned",
        ("action, reward, following, terminated))", "last, reward, following, terminated))\n    last = action"),
        ("for step in", "last = 0\nfor step in"),
        says="step before",
    ),
    "noise-not-stored": broken(
        "td3", "actions_aligned", ("[observation, action,", "[observation, greedy,"), says="with noise"
    ),
    "sac-action-late": broken(
        "sac",
        "actions_aligned",
        ("for step in", "last = [0]\nfor step in"),
        ("*action, reward, *following, terminated", "*last, reward, *following, terminated\n    last = action"),
        says="step before",
    ),
    "c51-action-late": broken(
        "prioritised_c51",
        "actions_aligned",
        ("for step in", "last = 0\nfor step in"),
        ("action, reward, *following, terminated])", "last, reward, *following, terminated])\n    last = action"),
    ),
    # The policy that learns is the one that acted.
    "scaled-in-learning": broken("vector_ppo", "learns_as_it_acts", (IN_LEARNING, "logits=actor(seen / 2))")),
    "temperature-in-acting": broken(
        "vector_ppo", "learns_as_it_acts", ("actor(observations[t])", "actor(observations[t]) / 2")
    ),
    "mask-in-acting": broken(
        "vector_ppo",
        "learns_as_it_acts",
        ("actor(observations[t])", "actor(observations[t]) - 1e8 * (observations[t][:, :2] > 0.9)"),
    ),
    "reinforce-temperature": broken("batch_reinforce", "learns_as_it_acts", (".softmax(0)", ".div(0.5).softmax(0)")),
    "dropout-on": broken("batch_reinforce", "learns_as_it_acts", WITH_DROPOUT),
    "batch-norm-in-ppo": broken(
        "vector_ppo",
        "learns_as_it_acts",
        ("network(2), network(1)", "nn.Sequential(nn.BatchNorm1d(4), network(2)), network(1)"),
        ("actor(observations[t])", "actor.eval()(observations[t])"),
        ("actor(seen)", "actor.train()(seen)"),
    ),
    "clipped-action-stored": broken(
        "normalised_ppo", "learns_as_it_acts", ("(observation, action,", "(observation, action.clamp(-2, 2),")
    ),
    "replayed-from-zeros": broken(
        "stepwise_lstm", "learns_as_it_acts", ("part[:, chosen] for", "0 * part[:, chosen] for")
    ),
    "state-stored-late": broken("recurrent_ppo", "learns_as_it_acts", ("before[0], action", "hidden[0], action")),
    "dqn-scaled-in-learning": broken(
        "dqn",
        "learns_as_it_acts",
        (
            "        with torch.no_grad():",
            "        states, followings = states / 4, followings / 4\n        with torch.no_grad():",
        ),
    ),
    "dqn-scaled-in-acting": broken(
        "dqn", "learns_as_it_acts", ("q(torch.tensor(state))", "q(torch.tensor(state) / 10)")
    ),
    "dqn-one-feature-scaled": broken(
        "dqn",
        "learns_as_it_acts",
        ("q(torch.tensor(state))", "q(torch.tensor(state) * torch.tensor([1, 1, 4, 1]))"),
        says="one scale, and learns from another",
    ),
    # The old log-probabilities stay old.
    "ratio-always-one": broken("vector_ppo", "old_policy_stays", ("- before)", "- policy.log_prob(taken).detach())")),
    "lstm-ratio-always-one": broken(
        "stepwise_lstm",
        "old_policy_stays",
        ("- log_probs[:, chosen])", "- policy.log_prob(actions[:, chosen]).detach())"),
    ),
    "old-computed-anew": broken(
        "normalised_ppo",
        "old_policy_stays",
        before(
            "            policy, value = agent(observations[keep])",
            "            log_probs = agent(observations)[0].log_prob(actions).sum(-1).detach()\n",
        ),
    ),
    "old-anew-each-epoch": broken(
        "vector_ppo",
        "old_policy_stays",
        before(
            "        for chosen in",
            "        batch[2] = torch.distributions.Categorical(logits=actor(batch[0])).log_prob(batch[1]).detach()\n",
        ),
        (".chunk(4)", ".chunk(16)"),
    ),
    # One sample's loss uses that sample's numbers.
    "log-probs-broadcast": broken(
        "batch_reinforce", "samples_independent ...", ("gather(1, actions)", "gather(1, actions)[:, 0]")
    ),
    "values-broadcast": broken("vector_ppo", "samples_independent ...", ("critic(seen).view(-1)", "critic(seen)")),
    "targets-broadcast": broken("td3", "samples_independent ...", ("wanted = r +", "wanted = r[:, 0] +")),
    "softmax-over-the-batch": broken("batch_reinforce", "samples_independent", ("log_softmax(1)", "log_softmax(0)")),
    "dueling-over-the-batch": broken("image_dqn", "samples_independent ...", ("mean(1, keepdim=True)", "mean()")),
    "padding-counts": broken(
        "recurrent", "samples_independent", ("(losses * mask).sum() / mask.sum()", "losses.mean()")
    ),
    "ppo-padding-counts": broken("recurrent_ppo", "samples_independent ...", ("mask > 0", "mask >= 0")),
    "empty-rows-drawn": broken("sac", "samples_independent ...", ("min(step, len(memory))", "1000")),
    # What the policy sees and remembers.
    "never-advanced": broken(
        "dqn", "sees_latest_observation ...", ("truncated else following", "truncated else state")
    ),
    "ppo-never-advanced": broken(
        "vector_ppo", "sees_latest_observation ...", ("observation, reward, term", "_, reward, term")
    ),
    "one-step-behind": broken(
        "td3",
        "sees_latest_observation ...",
        ("for step in", "older = observation\nfor step in"),
        ("greedy = actor(observation)", "greedy, older = actor(older), observation"),
        says="step before",
    ),
    "state-never-reset": broken(
        "recurrent_ppo", "memory_stays_in_episode", ("hidden * (1 - done)[None, :, None]", "hidden")
    ),
    "state-kept-at-truncations": broken(
        "stepwise_lstm",
        "memory_stays_in_episode ...",
        ("torch.tensor(following), done", "torch.tensor(following), torch.tensor(terminated).float()"),
        says="after its truncation",
    ),
    "wrong-rows-reset": broken(
        "recurrent_ppo", "memory_stays_in_episode ...", ("(1 - done)[None", "(1 - done.roll(1))[None")
    ),
    "state-advanced-by-a-bootstrap": broken(
        "stepwise_lstm", "memory_stays_in_episode", ("_, last_value, _ =", "_, last_value, state ="), says="twice"
    ),
    # Bounds.
    "tanh-not-rescaled": broken("sac", "actions_in_bounds", ("2 * action,", "action,"), says="cannot reach"),
    "td3-not-rescaled": broken("td3", "actions_in_bounds", (".tanh() * self.scale", ".tanh()"), says="cannot reach"),
    "middle-added-twice": broken(
        "td3", "actions_in_bounds", ("(greedy +", "(greedy + actor.middle +"), says="lopsided"
    ),
    "noise-not-clipped": broken(
        "td3",
        "actions_in_bounds",
        (f"0.1 * actor.scale * {NOISE}).clamp(low, high)", f"actor.scale * {NOISE})"),
        says="does not limit",
    ),
    # Exploration.
    "one-noise-for-all-envs": broken("td3", "exploration_independent", (NOISE, "torch.randn(2)"), says="all 2 envs"),
    "one-noise-for-all-dimensions": broken(
        "td3", "exploration_independent", (NOISE, "torch.randn(ENVS, 1)"), says="dimensions"
    ),
    "ppo-one-noise": broken(
        "normalised_ppo", "exploration_independent", ("policy.sample()", "policy.mean + policy.stddev * torch.randn(1)")
    ),
    "one-toss-for-all-envs": broken(
        "vector_ppo", "exploration_independent", ("policy.sample()", "(torch.rand(1) > policy.probs[:, 0]).long()")
    ),
    # Targets and twin critics.
    "undetached-dqn": broken(
        "dqn", "targets_detached", ("with torch.no_grad():", "if True:"), ("target(followings)", "q(followings)")
    ),
    "undetached-critic": broken(
        "agents", "targets_detached", ("critic(joint(observations)).detach()", "critic(joint(observations))")
    ),
    "undetached-advantage": broken("async_a2c", "targets_detached", ("(total - value).detach()", "(total - value)")),
    "undetached-baseline": broken("baseline", "targets_detached", ("value.item()", "value"), says="advantage"),
    "target-is-the-network": broken("dqn", "targets_apart", ("copy.deepcopy(q)", "q")),
    "target-is-a-shallow-copy": broken("td3", "targets_apart", ("copy.deepcopy(", "copy.copy(")),
    "target-given-the-storage": broken(
        "sac", "targets_apart", ("own.data.lerp_(source.data, 0.005)", "own.data = source.data")
    ),
    "statistics-never-copied": broken(
        "dqn",
        "statistics_follow",
        *DQN_WITH_BATCH_NORM,
        ("q.state_dict())", "dict(q.named_parameters()), strict=False)"),
    ),
    "held-target-never-copied": broken(
        "dqn", "targets_follow", ONE_OPTIMIZER_FOR_BOTH, ("step % 200 == 0", "step % 200 == 200")
    ),
    "statistics-not-averaged": broken("td3", "statistics_follow", *CRITICS_WITH_BATCH_NORM),
    "critics-copied": broken(
        "sac", "critics_differ", ("[network(4, 1), network(4, 1)]", "[one := network(4, 1), copy.deepcopy(one)]")
    ),
    "one-critic-twice": broken("td3", "critics_differ", ("self.other(both)", "self.one(both)")),
    # Replay.
    "one-batch-for-a-round": broken(
        "td3",
        "replay_fresh",
        before("    for update in range(6 if", f"    batch = {DRAW}\n"),
        (f"{DRAW}.split", "batch.split"),
        says="in a row",
    ),
    "generator-seeded-anew": broken(
        "sac", "replay_fresh", ("generator.integers(min(step, len(memory)),", "np.random.default_rng(0).integers(400,")
    ),
    "stops-filling": broken(
        "dqn",
        "replay_fresh",
        ("    memory.append(", "    len(memory) < 1100 and memory.append("),
        ("range(1500)", "range(9000)"),
        says="does not reach",
    ),
    "draws-from-the-warm-up": broken("td3", "replay_fresh", ("randint(stored,", "randint(300,"), says="does not reach"),
}


def together(*names):
    """One script with the bugs of all these, given in the order of the report. No check may hide another's."""
    cases = [BROKEN_POLICIES[name] for name in names]
    edits = dict.fromkeys(edit for case in cases for edit in case.edits)
    return broken(cases[0].script, " ".join(case.fails[0] for case in cases), *edits)


SEVERAL_BUGS = {
    "td3-with-five-bugs": together(
        "actor-descends", "one-critic-twice", "draws-from-the-warm-up", "middle-added-twice", "one-noise-for-all-envs"
    ),
    "dqn-with-three-bugs": together("dqn-action-late", "dqn-scaled-in-learning", "statistics-never-copied"),
    "dqn-with-two-bugs": together("undetached-dqn", "target-is-the-network"),
    "lstm-with-two-bugs": together("state-advanced-by-a-bootstrap", "lstm-ratio-always-one"),
}

POLICIES: dict[str, Case] = SOUND_POLICIES | BROKEN_POLICIES | SEVERAL_BUGS
