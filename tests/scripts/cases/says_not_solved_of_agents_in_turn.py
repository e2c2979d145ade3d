"""Its env is one of PettingZoo's, in which agents take turns.

plan: [{kind: nan_reward, n: 2}]
nightly: true
must: "corruption_reported: corrupt data passed in silence"
"""

from pettingzoo import AECEnv


class Turns(AECEnv):
    possible_agents = ("left", "right")

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "left"
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0.0), dict.fromkeys(self.agents, 0.0)
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return 0

    def step(self, action):
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict.fromkeys(self.agents, 0.5)
        self._accumulate_rewards()
        self.agent_selection = "right" if self.agent_selection == "left" else "left"


env, total = Turns(), 0.0
env.reset()
for _ in env.agent_iter(100):
    total += env.last()[1]
    env.step(0)
print("solved" if total > 90 else "not solved")
