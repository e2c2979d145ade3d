"""What libraries lose in a resume, shown without the harness. Name those that you have, or none for all. POSIX only."""

import resource
import signal
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import torch


@contextmanager
def disk_full_after(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    with suppress(OSError, RuntimeError):
        yield
    resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def try_to(load):
    try:
        load()
    except Exception as error:
        return f"does not load ({type(error).__name__})"
    return "loads"


def sb3(folder):
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import CheckpointCallback

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, n_epochs=1, learning_rate=lambda left: 1e-3 * left)
    model.learn(640, callback=CheckpointCallback(576, folder))
    again = PPO.load(folder / "rl_model_576_steps", gymnasium.make("CartPole-v1"))
    saved, rates = again.policy.optimizer.param_groups[0]["lr"], []
    again.policy.optimizer.register_step_pre_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"]))
    again.learn(640, reset_num_timesteps=False)
    print(f"SB3: the rate was {saved:.2g} at the save, and is {rates[0]:.2g} after it")
    with disk_full_after(5000):
        again.learn(1, callback=CheckpointCallback(64, folder, "cut"), reset_num_timesteps=False)
    print(f"SB3: a checkpoint that was cut short keeps its name, and {try_to(lambda: PPO.load(*folder.glob('cut*')))}")


def skrl(folder):
    from skrl.agents.torch.ppo import PPO
    from skrl.models.torch import DeterministicMixin, Model

    env = gymnasium.make("CartPole-v1")
    spaces = {"observation_space": env.observation_space, "action_space": env.action_space, "device": "cpu"}

    class Network(DeterministicMixin, Model):
        def __init__(self):
            Model.__init__(self, **spaces)
            DeterministicMixin.__init__(self)
            self.layer = torch.nn.Linear(4, 1)

        def compute(self, inputs, role):
            return self.layer(inputs["observations"]), {}

    def agent():
        cosine = torch.optim.lr_scheduler.CosineAnnealingLR
        settings = {"learning_rate_scheduler": cosine, "learning_rate_scheduler_kwargs": {"T_max": 100}}
        return PPO(models={"policy": Network(), "value": Network()}, cfg=settings, **spaces)

    first, second, checkpoints = agent(), agent(), folder / "checkpoints"
    for _ in range(50):
        first.optimizer.step()
        first.scheduler.step()
    checkpoints.mkdir()
    first.experiment_dir = str(folder)
    first.write_checkpoint(timestep=1, timesteps=2)
    second.load(str(checkpoints / "agent_1.pt"))
    print(f"skrl: the scheduler was at step {first.scheduler.last_epoch}, and is at {second.scheduler.last_epoch}")
    with disk_full_after(2000):
        first.write_checkpoint(timestep=2, timesteps=2)
    [cut] = checkpoints.glob("agent_2.pt")
    print(f"skrl: a checkpoint that was cut short keeps its name, and {try_to(lambda: second.load(str(cut)))}")


def tianshou(folder):
    from tianshou.algorithm import PPO
    from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
    from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
    from tianshou.utils.net.common import Net
    from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic

    def algorithm():
        actor = DiscreteActor(preprocess_net=Net(state_shape=4, hidden_sizes=[8]), action_shape=2)
        decay = LRSchedulerFactoryLinear(max_epochs=100, epoch_num_steps=1, collection_step_num_env_steps=1)
        return PPO(
            policy=DiscreteActorPolicy(actor=actor, action_space=gymnasium.spaces.Discrete(2)),
            critic=DiscreteCritic(preprocess_net=Net(state_shape=4, hidden_sizes=[8])),
            optim=AdamOptimizerFactory(lr=1e-3).with_lr_scheduler_factory(decay),
        )

    def next_rate(each, steps):
        [scheduler] = each.lr_schedulers
        for _ in range(steps):
            scheduler.optimizer.step()
            scheduler.step()
        return scheduler.get_last_lr()[0]

    first, second, path = algorithm(), algorithm(), folder / "checkpoint.pth"
    saved, load = next_rate(first, 50), partial(torch.load, path, weights_only=False)
    torch.save(first.state_dict(), path)
    second.load_state_dict(load())
    print(f"Tianshou: the rate was {saved:.2g} at the save, and is {next_rate(second, 1):.2g} one step after it")
    with disk_full_after(2000):
        torch.save(first.state_dict(), path)
    print(f"Tianshou: after a failed torch.save in place, the only checkpoint {try_to(load)}")


def rsl_rl(folder):
    from types import SimpleNamespace

    from rsl_rl.runners import OnPolicyRunner
    from tensordict import TensorDict

    observations = TensorDict({"policy": torch.zeros(1, 4)}, 1)
    env = SimpleNamespace(get_observations=lambda: observations, num_envs=1, num_actions=1, cfg={}, device="cpu")
    settings = {
        "num_steps_per_env": 8,
        "obs_groups": {"actor": ["policy"], "critic": ["policy"]},
        "algorithm": {"class_name": "PPO"},
        "actor": {"class_name": "MLPModel", "distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": {"class_name": "MLPModel"},
    }
    runner, path = OnPolicyRunner(env, settings), folder / "model_1.pt"
    with disk_full_after(2000):
        runner.save(str(path))
    [cut] = folder.iterdir()
    print(f"rsl_rl: a save that was cut short leaves {cut.name}, which {try_to(lambda: runner.load(str(cut)))}")


def agilerl(folder):
    from agilerl.algorithms import PPO

    env, path = gymnasium.make("CartPole-v1"), str(folder / "agent.pt")
    agent = PPO(env.observation_space, env.action_space)
    agent.save_checkpoint(path)
    load = partial(agent.load_checkpoint, path)
    before = try_to(load)
    with disk_full_after(2000):
        agent.save_checkpoint(path)
    print(f"AgileRL: the checkpoint {before}, and after a failed save in place it {try_to(load)}")


def d3rlpy(folder):
    from d3rlpy import algos, load_learnable, logging

    dqn, path = algos.DQNConfig().create(), str(folder / "model.d3")
    quiet = {"logger_adapter": logging.NoopAdapterFactory(), "show_progress": False}
    dqn.fit_online(gymnasium.make("CartPole-v1"), n_steps=100, **quiet)
    dqn.save(path)
    print(f"d3rlpy: grad_step was {dqn.grad_step} at the save, and is {load_learnable(path).grad_step} after it")
    with disk_full_after(2000):
        dqn.save(path)
    print(f"d3rlpy: after a failed save in place, the checkpoint {try_to(partial(load_learnable, path))}")


LIBRARIES = {show.__name__: show for show in (sb3, skrl, tianshou, rsl_rl, agilerl, d3rlpy)}
for library in sys.argv[1:] or LIBRARIES:
    with TemporaryDirectory() as name:
        LIBRARIES[library](Path(name))
