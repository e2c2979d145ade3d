"""Stable-Baselines3's DQN or SAC, or sb3-contrib's QRDQN."""

import argparse

import gymnasium
from sb3_parts import algorithm, make, vectorised
from stable_baselines3.common.vec_env import VecNormalize

parser = argparse.ArgumentParser()
parser.add_argument("algorithm", choices=["DQN", "QRDQN", "SAC"])
parser.add_argument("--env", default="CartPole-v1")
parser.add_argument("--no-time-limit", action="store_true")
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--ent-coef", type=float)
parser.add_argument("--extractor", choices=["linear", "batch-norm"])
parser.add_argument("--dict", action="store_true", help="observations come in a dict")
parser.add_argument("--normalise", action="store_true")
parser.add_argument("--from-saved", action="store_true", help="train a model that was saved and loaded")
args = parser.parse_args()


def make_env():
    env = make(args.env, has_time_limit=not args.no_time_limit)
    if not args.dict:
        return env
    space = gymnasium.spaces.Dict(state=env.observation_space)
    return gymnasium.wrappers.TransformObservation(env, lambda state: {"state": state}, space)


env = vectorised(make_env)
if args.normalise:
    env = VecNormalize(env, norm_reward=False)

network = {"net_arch": [16]}
if args.extractor:
    import sb3_extractors

    extractors = {"linear": sb3_extractors.Linear, "batch-norm": sb3_extractors.BatchNorm}
    network["features_extractor_class"] = extractors[args.extractor]

settings = {"buffer_size": 10_000, "learning_starts": 200, "batch_size": 64, "gamma": args.gamma}
if args.algorithm == "SAC":
    settings["ent_coef"] = "auto" if args.ent_coef is None else args.ent_coef
else:
    settings["target_update_interval"] = 40

learner = algorithm(args.algorithm)
model = learner("MultiInputPolicy" if args.dict else "MlpPolicy", env, policy_kwargs=network, seed=1, **settings)
if args.from_saved:
    model.save("start")
    model = learner.load("start", env)
model.learn(20_000)
