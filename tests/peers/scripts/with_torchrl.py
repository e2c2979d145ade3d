"""DQN under `Trainer` with a `CheckpointRotation` and `stop_on_signal`, resumed by `load_from_file`."""

import torch
from torchrl.checkpoint import Checkpoint, CheckpointRotation
from torchrl.collectors import Collector
from torchrl.envs import GymEnv
from torchrl.modules import MLP, QValueActor
from torchrl.objectives import DQNLoss, SoftUpdate
from torchrl.trainers import Trainer

FRAMES = 64_000
torch.manual_seed(1)
env = GymEnv("CartPole-v1")
env.set_seed(1)
actor = QValueActor(MLP(4, 2, num_cells=[32]), spec=env.action_spec)
loss = DQNLoss(actor, action_space=env.action_spec)
follower, rotation = SoftUpdate(loss, eps=0.99), CheckpointRotation("out", keep_last=2)
trainer = Trainer(
    collector=Collector(env, actor, frames_per_batch=64, total_frames=FRAMES),
    total_frames=FRAMES,
    frame_skip=1,
    optim_steps_per_batch=4,
    loss_module=loss,
    optimizer=torch.optim.Adam(loss.parameters(), 1e-3),
    progress_bar=False,
    save_trainer_interval=256,
    checkpoint=Checkpoint(),
    checkpoint_rotation=rotation,
)
trainer.register_op("post_optim", follower.step)
if newest := rotation.latest():
    trainer.load_from_file(newest)
with trainer.stop_on_signal():
    trainer.train()
