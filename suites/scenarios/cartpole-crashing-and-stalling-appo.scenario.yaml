# Workers 1 and 2 crash, workers 2 and 3 stall, and every env takes 2 s to start.
tags: [learning_tests, learning_tests_cartpole, learning_tests_discrete, crashing_cartpole, needs_torch]
algorithm: appo
workers: 3
faults:
  p_crash: 0.0001
  p_crash_reset: 0.001
  crash_on_worker_indices: [1, 2]
  init_time_s: 2
  p_stall: 0.0005
  p_stall_reset: 0.001
  stall_time_sec: [2, 5]
  stall_on_worker_indices: [2, 3]
budget: {env_steps: 250_000, seconds: 240}
expect:
  min_return: 400
  min_faults: {crash: 3, stall: 2}
