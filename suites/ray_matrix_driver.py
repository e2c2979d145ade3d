"""One driver of the registry matrix: `python ray_matrix_driver.py harness|rllib OUTPUT [ADDRESS]`.

It looks each env name up in the driver and in a Ray worker, and writes what each of them built or raised.
"""

import json
import sys
from pathlib import Path

import gymnasium
import ray

NAMES = {"gymnasium_id": "CartPole-v1", "registered_before_init": "early", "registered_after_init": "late"}


class Ours:
    def register_before_init(self, name, creator):
        from harness.registry import register_env

        register_env(name, creator)

    def register_after_init(self, name, creator):
        from harness.registry import RayStore, Registry, default_registry

        self.registry = Registry(RayStore(f"matrix-{ray.get_runtime_context().get_job_id()}"))
        default_registry().copy_to(self.registry.store)
        self.registry.register_env(name, creator)

    def observation_shape(self, name):
        return self.registry.env(name)({}).reset(seed=0)[0].shape


class RLlibs:
    def register_before_init(self, name, creator):
        from ray.tune.registry import register_env

        register_env(name, creator)

    register_after_init = register_before_init

    def observation_shape(self, name):
        from ray.rllib.algorithms.ppo import PPOConfig
        from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

        runner = SingleAgentEnvRunner(config=PPOConfig().environment(name))
        return runner.env.reset(seed=0)[0][0].shape


def look_up(subject):
    outcomes = {}
    for case, name in NAMES.items():
        try:
            outcomes[case] = {"shape": list(subject.observation_shape(name))}
        except Exception as error:
            outcomes[case] = {"error": type(error).__name__, "message": str(error)}
    return outcomes


def main(registry, output, address=None):
    subject = {"harness": Ours, "rllib": RLlibs}[registry]()
    subject.register_before_init("early", lambda config: gymnasium.make("MountainCar-v0"))
    ray.init(address)
    try:
        subject.register_after_init("late", lambda config: gymnasium.make("Acrobot-v1"))
        in_worker = ray.remote(look_up).remote(subject)
        report = {"driver": look_up(subject), "worker": ray.get(in_worker, timeout=120)}
        report["through_client"] = ray.util.client.ray.is_connected()
        if registry == "harness":
            report["store"] = check_ray_store()
        Path(output).write_text(json.dumps(report))
    finally:
        ray.shutdown()


def check_ray_store():
    from harness import check_store
    from harness.registry import RayStore

    finding = check_store(lambda: RayStore("contract"))
    return [finding.verdict, finding.reason]


if __name__ == "__main__":
    main(*sys.argv[1:])
