"""Step one worker's envs. An env is reset only when its next step is due: a reset may use something up."""

import os
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from harness.registry import default_registry
from harness.registry.creators import EnvContext
from harness.storage.fingerprint import fingerprint
from harness.trainer.agents import Agents, finite_reward
from harness.trainer.config import Config
from harness.trainer.errors import CorruptDataError
from harness.trainer.messages import Fragment, Gauges, Played, PlayEpisode, Reply, Sample, Segment, Transitions
from harness.trainer.policy import Array, Policy

Row = tuple[Array, Any, float, Array, bool]


class SubEnv:
    """One of a worker's places for an env. Its counts outlast a rebuild."""

    def __init__(self, index: int) -> None:
        self.index = index
        self.agents: Agents | None = None
        self.broken = self.seeded = False
        self.failures_in_a_row = 0
        self.observations: dict[int, Array] = {}  # of the agents that act next; none between episodes
        self.returns: dict[int, float] = {}
        self.produced: Counter[int] = Counter()
        self.open: dict[int, tuple[int, list[Row]]] = {}  # by agent: the segment's first position and rows


class Sampler:
    def __init__(self, config: Config, worker: int, seed: tuple[int, ...], gauges: Gauges) -> None:
        self._config, self._worker, self._gauges = config, worker, gauges
        self._random = np.random.default_rng(seed)
        self._sub_envs = [SubEnv(index) for index in range(config.envs_per_worker)]
        self._eval_env: Agents | None = None
        self._turn = 0
        self._segments: list[Segment] = []
        self._rows: list[Row] = []
        self._returns: list[float] = []

    def start(self) -> Reply:
        reply = Reply()
        for sub_env in self._sub_envs:
            while not (reply.fatal or self._guarded(self._build, sub_env, reply)):
                pass
        if not reply.fatal:
            assert self._sub_envs[0].agents
            reply.value = self._spaces = self._sub_envs[0].agents.spaces
        return reply

    def sample(self, request: Sample) -> Reply:
        """A failure ends the fragment early, so that the driver hears of it at once, and keeps the good steps."""
        self._policy, reply, steps = Policy(request.weights, self._spaces.action), Reply(), 0
        while steps < request.env_steps and self._guarded(self._step, self._sub_envs[self._turn], reply):
            steps += 1
            self._turn = (self._turn + 1) % len(self._sub_envs)
        for sub_env in self._sub_envs:
            self._end_segments(sub_env)
        if self._rows:
            reply.value = self._fragment(fingerprint(request.weights.values), steps)
        return reply

    def play(self, request: PlayEpisode) -> Reply:
        env = self._eval_env = self._eval_env or self._make(self._config.eval_env or self._config.env, 0)
        policy, returns = Policy(request.weights, env.spaces.action), [0.0] * env.count
        self._gauges.episodes_begun += 1
        observations = env.reset(request.seed)
        while observations:
            self._gauges.beats += 1
            actions = {agent: policy.for_env(policy.greedy(env.vector(seen))) for agent, seen in observations.items()}
            observations = {}
            for agent, (seen, reward, terminated, truncated) in env.step(actions).items():
                returns[agent] += float(reward)
                if not (terminated or truncated):
                    observations[agent] = seen
        return Reply(Played(returns))

    def close(self) -> None:
        for agents in [*(sub_env.agents for sub_env in self._sub_envs), self._eval_env]:
            _close(agents)

    def _guarded(self, action: Callable[[SubEnv], None], sub_env: SubEnv, reply: Reply) -> bool:
        try:
            action(sub_env)
        except Exception as error:  # as text, since an env's error may not pickle
            where = f"worker {self._worker}, sub-env {sub_env.index}"
            if isinstance(error, CorruptDataError):
                step = max(sub_env.produced.values(), default=0)
                reply.errors.append(f"CorruptDataError: {error} ({where}, step {step} of this life)")
            else:
                reply.errors.append(traceback.format_exc())
            self._abandon(sub_env)
            gives_up = sub_env.failures_in_a_row > self._config.max_restarts_in_a_row
            reply.fatal = gives_up or not self._config.restart_failed_sub_environments
            return False
        return True

    def _abandon(self, sub_env: SubEnv) -> None:
        self._end_segments(sub_env)
        sub_env.broken, sub_env.observations = True, {}
        sub_env.failures_in_a_row += 1

    def _make(self, name: str, index: int) -> Agents:
        self._gauges.building = True
        self._gauges.beats += 1
        try:
            return Agents(default_registry().env(name)(EnvContext(self._config.env_config, self._worker, index)))
        finally:
            self._gauges.building = False
            self._gauges.beats += 1

    def _build(self, sub_env: SubEnv) -> None:
        old, sub_env.agents = sub_env.agents, None
        _close(old)
        sub_env.agents = self._make(self._config.env, sub_env.index)
        sub_env.broken = sub_env.seeded = False

    def _begin_episode(self, sub_env: SubEnv) -> None:
        if sub_env.broken:
            self._build(sub_env)
        assert sub_env.agents
        self._gauges.beats += 1
        seed = None if sub_env.seeded else int(self._random.integers(2**31))
        sub_env.seeded, sub_env.returns = True, {}
        sub_env.observations = {agent: sub_env.agents.vector(x) for agent, x in sub_env.agents.reset(seed).items()}

    def _step(self, sub_env: SubEnv) -> None:
        if not sub_env.observations:
            self._begin_episode(sub_env)
        env, policy, before = sub_env.agents, self._policy, sub_env.observations
        assert env
        actions = {agent: policy.sample(observation, self._random) for agent, observation in before.items()}
        outcomes = env.step({agent: policy.for_env(action) for agent, action in actions.items()})
        self._gauges.produced += len(actions)
        for agent in actions:
            sub_env.produced[agent] += 1
        checked = self._checked(env, outcomes)  # before any is kept: a step is used for all agents or for none
        sub_env.observations, sub_env.failures_in_a_row = {}, 0
        for agent, (observation, reward, terminated, truncated) in checked.items():
            if agent in actions:
                if agent not in sub_env.open:
                    sub_env.open[agent] = sub_env.produced[agent] - 1, []
                sub_env.open[agent][1].append((before[agent], actions[agent], reward, observation, terminated))
                sub_env.returns[agent] = sub_env.returns.get(agent, 0.0) + reward
            if not (terminated or truncated):
                sub_env.observations[agent] = observation
            elif agent in actions:
                self._returns.append(sub_env.returns.pop(agent))
                self._end_segment(sub_env, agent)

    def _checked(self, env: Agents, outcomes: dict[int, Any]) -> dict[int, tuple[Array, float, bool, bool]]:
        return {agent: (env.vector(x[0]), finite_reward(x[1]), x[2], x[3]) for agent, x in outcomes.items()}

    def _end_segment(self, sub_env: SubEnv, agent: int) -> None:
        first, rows = sub_env.open.pop(agent)
        self._segments.append(Segment(sub_env.index, agent, first, len(rows)))
        self._rows += rows

    def _end_segments(self, sub_env: SubEnv) -> None:
        for agent in list(sub_env.open):
            self._end_segment(sub_env, agent)

    def _fragment(self, weights: str, env_steps: int) -> Fragment:
        before, actions, rewards, after, terminated = map(np.array, zip(*self._rows, strict=True))
        chances = self._policy.log_probabilities(before, actions)
        transitions = Transitions(before, actions, rewards.astype(np.float32), after, terminated.astype(bool), chances)
        fragment = Fragment(self._worker, os.getpid(), weights, env_steps, self._segments, transitions, self._returns)
        self._segments, self._rows, self._returns = [], [], []
        return fragment


def _close(agents: Agents | None) -> None:
    """An env that fails to close must not keep the others open, or stop its own replacement."""
    try:
        if agents:
            agents.env.close()
    except Exception:
        with suppress(OSError):
            traceback.print_exc()
