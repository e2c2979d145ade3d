"""PPO with `save_checkpoint_fn`, a linear decay and `VectorEnvNormObs`, resumed by `resume_from_log`."""

from pathlib import Path

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, VectorEnvNormObs
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils import TensorboardLogger
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic
from torch.utils.tensorboard import SummaryWriter

CHECKPOINT = Path("out/checkpoint.pth")
LENGTH = {"max_epochs": 100, "epoch_num_steps": 768, "collection_step_num_env_steps": 256}
np.random.seed(1)
torch.manual_seed(1)
envs = VectorEnvNormObs(DummyVectorEnv([lambda: gymnasium.make("CartPole-v1")] * 2))
envs.seed(1)
actor = DiscreteActor(preprocess_net=Net(state_shape=4, hidden_sizes=[32]), action_shape=2, softmax_output=False)
algorithm = PPO(
    policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
    critic=DiscreteCritic(preprocess_net=Net(state_shape=4, hidden_sizes=[32])),
    optim=AdamOptimizerFactory(lr=1e-3).with_lr_scheduler_factory(LRSchedulerFactoryLinear(**LENGTH)),
)
if resumes := CHECKPOINT.exists():
    saved = torch.load(CHECKPOINT, weights_only=False)
    algorithm.load_state_dict(saved["algorithm"])
    envs.set_obs_rms(saved["obs_rms"])


def save(epoch, env_step, update_step):
    torch.save({"algorithm": algorithm.state_dict(), "obs_rms": envs.get_obs_rms()}, CHECKPOINT)
    return str(CHECKPOINT)


algorithm.run_training(
    OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(256, 2)),
        batch_size=64,
        logger=TensorboardLogger(SummaryWriter("out"), save_interval=1),
        save_checkpoint_fn=save,
        resume_from_log=resumes,
        test_in_training=False,
        show_progress=False,
        **LENGTH,
    )
)
