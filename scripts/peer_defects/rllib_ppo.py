"""RLlib PPO's defects, shown without the harness. Run it under scripts/loopback-only."""

import os
import resource
import signal
import time
from tempfile import TemporaryDirectory

import gymnasium
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.tune.registry import register_env


def make(context):
    env, worker = gymnasium.make("CartPole-v1"), context.worker_index
    if worker == 2:
        raise ValueError("this runner's env cannot start")
    if worker == 3 and not os.path.exists(context["flag"]):
        open(context["flag"], "w").close()
        os._exit(1)
    return env


def runners(algorithm):
    """The process and the weights' version of each healthy runner."""

    def describe(runner):
        return runner.worker_index, (os.getpid(), runner.get_state()["weights_seq_no"])

    return dict(algorithm.env_runner_group.foreach_env_runner(describe, local_env_runner=False))


def main(folder):
    ray.init(num_cpus=4, include_dashboard=False, log_to_driver=False)
    register_env("env", make)
    called = []
    config = PPOConfig().environment("env", env_config={"flag": f"{folder}/flag"})
    config.env_runners(num_env_runners=3, sample_timeout_s=3).training(train_batch_size_per_learner=300, num_epochs=1)
    config.fault_tolerance(delay_between_env_runner_restarts_s=0, env_runner_health_probe_timeout_s=3)
    algorithm = config.callbacks(on_env_runners_recreated=lambda **_: called.append(1)).build_algo()

    def train(times):
        for _ in range(times):
            algorithm.train()
        return f"{len(called)} callbacks, {algorithm.env_runner_group.num_remote_worker_restarts()} restarts counted"

    print(f"runner 2 raised and 3 died as they started: {train(3)}; healthy: {sorted(runners(algorithm))}")
    print(f"files after three calls of train(): {os.listdir(algorithm.logdir)}")

    pid, version = runners(algorithm)[1]
    time.sleep(1)  # until no call is in flight
    os.kill(pid, signal.SIGKILL)
    time.sleep(20)  # until Ray has restarted it
    print(f"killed when idle: (pid, weights) {pid, version} became {runners(algorithm)[1]}; {train(1)}")

    os.kill(pid := runners(algorithm)[1][0], signal.SIGSTOP)
    print(f"frozen: {train(3)}; still there: {os.path.exists(f'/proc/{pid}')}")
    os.kill(pid, signal.SIGKILL)

    module = algorithm.get_module()
    module.save_to_path(f"{folder}/module")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        module.save_to_path(f"{folder}/module")
    except OSError:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    try:
        RLModule.from_checkpoint(f"{folder}/module")
    except Exception as error:
        print(f"a save that runs out of space destroys the old checkpoint: {error!r}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        try:
            main(scratch)
        finally:
            ray.shutdown()
