"""skrl."""

import gymnasium
import torch
from skrl.agents.torch.ddpg import DDPG
from skrl.agents.torch.ppo import PPO
from skrl.utils import set_seed
from skrl_parts import GaussianPolicy, SharedModel, Value, ddpg_models, spaces_of, train, wrapped

from benchmarks.real_bugs.proofs.corridor import Corridor, box
from benchmarks.real_bugs.proofs.spying import regressions


def batches_for_eight_steps():
    """How many different ones the critic is given, in one update of eight gradient steps."""
    set_seed(1)
    env = wrapped(Corridor(100, actions=box()))
    models, batches = ddpg_models(env), set()
    models["critic"].net.register_forward_pre_hook(lambda _, given: batches.add(tuple(given[0][:, 0].tolist())))
    train(DDPG, models, env, {"learning_starts": 20, "gradient_steps": 8, "batch_size": 8}, 21)
    return len(batches)


def credit_from_the_next_episode():
    """How much the first return moves, when the episode after a truncation earns more."""

    def first_return(later_reward):
        set_seed(1)
        rewards = iter([1.0, 1.0, later_reward, later_reward])
        env = wrapped(gymnasium.wrappers.TransformReward(Corridor(2, "truncation", box()), lambda _: next(rewards)))
        settings = {"rollouts": 4, "learning_epochs": 1, "mini_batches": 1, "time_limit_bootstrap": True}
        agent = train(PPO, {"policy": GaussianPolicy(env), "value": Value(env)}, env, settings, 4)
        return agent.memory.get_tensor_by_name("returns").flatten()[0]

    return first_return(2.0) - first_return(1.0)


def mean_over_summed_log_probability():
    """For an action of two dimensions."""
    from skrl.utils.model_instantiators.torch import gaussian_model

    def log_probability(reduction):
        set_seed(1)
        layers = [{"name": "net", "input": "STATES", "layers": [8], "activations": "tanh"}]
        settings = {"reduction": reduction, "initial_log_std": 0.0, "network": layers, "output": "ACTIONS"}
        policy = gaussian_model(**spaces_of(Corridor(1, actions=box(size=2))), **settings)
        return policy.act({"states": torch.ones(1, 1)}, "policy")[1].item()

    return log_probability("mean") / log_probability("sum")


def actions_out_of_bounds():
    """Of 100, from a policy that is told to clip them."""
    set_seed(1)
    model = SharedModel(Corridor(1, actions=box()), clip_actions=True)
    return (model.act({"states": torch.ones(100, 1)}, "policy")[0].abs() > 1).sum()


def gap_between_seeded_starts():
    def start():
        set_seed(1)
        return wrapped(gymnasium.make("Pendulum-v1")).reset()[0]

    return (start() - start()).abs().max()


def truncations_left_unbootstrapped():
    """The share of their targets that are the bare reward."""
    set_seed(1)
    env = wrapped(Corridor(1, "truncation", box()))
    with regressions() as calls:
        train(DDPG, ddpg_models(env), env, {"learning_starts": 8, "batch_size": 8}, 9)
    return (calls.call_args.args[1] == 1).float().mean()
