# Synchronous PPO under the same crashes. It runs on RLlib too: --target rllib.
tags: [learning_tests, learning_tests_cartpole, learning_tests_discrete, needs_torch]
algorithm: ppo
workers: 3
faults:
  p_crash: 0.0005
  p_crash_reset: 0.005
budget: {env_steps: 250_000, seconds: 360}
expect:
  min_return: 400
  min_faults: {crash: 3}
