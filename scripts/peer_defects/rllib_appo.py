"""RLlib APPO's defects, shown with none of the harness but its private cluster."""

import os
import signal
import threading
import time

from torch.optim.optimizer import register_optimizer_step_pre_hook

from harness.private_ray import private_cluster, use_environment


def build():
    from ray.rllib.algorithms.appo import APPOConfig

    config = APPOConfig().environment("CartPole-v1").env_runners(num_env_runners=2).learners(num_learners=0)
    return config.reporting(min_time_s_per_iteration=1).build_algo()


def attempt(algorithm, seconds):
    """Train for a while, and say how that went."""
    outcome, end = ["hangs"], time.monotonic() + seconds

    def train():
        try:
            while time.monotonic() < end:
                algorithm.train()
            outcome[0] = "goes on"
        except Exception as error:
            outcome[0] = f"raises {error!r}"

    thread = threading.Thread(target=train, daemon=True)
    thread.start()
    thread.join(seconds + 30)
    return outcome[0]


def fail(*_):
    raise ValueError("a bug in the loss")


def main(address):
    import ray

    ray.init(address, log_to_driver=False)
    algorithm = build()
    algorithm.train()
    for pid in algorithm.env_runner_group.foreach_env_runner(lambda _: os.getpid(), local_env_runner=False):
        os.kill(pid, signal.SIGKILL)
    print(f"all runners killed at once: train() {attempt(algorithm, 20)}", flush=True)
    algorithm.stop()

    algorithm = build()
    while not algorithm.train().get("learners"):
        pass
    register_optimizer_step_pre_hook(fail)
    print(f"an error in the learner thread: train() {attempt(algorithm, 20)}", flush=True)
    ray.shutdown()


if __name__ == "__main__":
    with private_cluster(num_cpus=4) as cluster, use_environment(cluster.environment):
        main(cluster.address)
    os._exit(0)  # the hung thread cannot be joined
