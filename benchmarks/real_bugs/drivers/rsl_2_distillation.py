"""rsl_rl 2's distillation of a teacher into a student with an LSTM."""

import argparse

import torch
from rsl_points import Points
from rsl_rl.modules import ActorCritic
from rsl_rl.runners import OnPolicyRunner

parser = argparse.ArgumentParser()
parser.add_argument("--no-memory", action="store_true")
args = parser.parse_args()

torch.manual_seed(1)
teacher = ActorCritic(2, 2, 2, actor_hidden_dims=[16])  # in place of a trained one
policy = {"class_name": "StudentTeacher", "student_hidden_dims": [16], "teacher_hidden_dims": [16]}
if not args.no_memory:
    policy |= {"class_name": "StudentTeacherRecurrent", "rnn_hidden_dim": 8}
algorithm = {"class_name": "Distillation", "gradient_length": 8}
settings = {"num_steps_per_env": 32, "save_interval": 50, "empirical_normalization": False}
runner = OnPolicyRunner(Points(), settings | {"policy": policy, "algorithm": algorithm}, log_dir="logs")
runner.alg.policy.load_state_dict(teacher.state_dict())
runner.learn(1000)
