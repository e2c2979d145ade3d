# Two agents on one shared policy. Each pole has its own faults.
tags: [learning_tests, learning_tests_cartpole, learning_tests_discrete, crashing_cartpole, needs_torch]
algorithm: appo
num_agents: 2
workers: 4
faults:
  p_crash: 0.0005
  p_crash_reset: 0.005
budget: {env_steps: 250_000, seconds: 240}
expect:
  min_return: 400
  min_faults: {crash: 3}
