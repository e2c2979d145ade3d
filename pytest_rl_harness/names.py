"""The names that the plugin adds to pytest."""

RESULT_PROPERTY = "rl_harness"
MARKERS = {
    "crashing_cartpole": "learning CartPole through crashes and stalls",
    "learning_tests": "must reach a return",
    "learning_tests_cartpole": "must reach a return on CartPole",
    "learning_tests_discrete": "must reach a return with discrete actions",
    "recovery": "getting over each kind of fault",
    "peers": "runs another project's stack",
    "atomic_save": "savers that are killed, starved of disk or blocked",
    "result_logs": "result logs through kills and resumes",
    "resume": "checkpoints and resuming",
    "registry": "registries and their stores",
    "ray": "starts Ray",
    "needs_torch": "needs torch",
    "nightly": "too slow for every commit",
}
