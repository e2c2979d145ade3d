"""The trainer's settings."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from faulty_envs.spec import Chance, Count, Positive, Seed

Timeout = Annotated[float, Meta(gt=0, le=10**6)]
Amount = Annotated[float, Meta(ge=0)]


class Options(Struct, frozen=True, kw_only=True):
    """What a scenario's `options` may set."""

    policy: str = "mlp"
    lr: Amount = 2e-3
    gamma: Chance = 0.98
    gae_lambda: Chance = 0.9
    clip: Amount = 0.2
    entropy_coeff: Amount = 0.0
    reward_scale: Amount = 0.1
    epochs: Positive = 8
    minibatch_size: Positive = 256
    fragment_length: Annotated[int, Meta(ge=1, le=10**6)] = 256
    train_batch_size: Positive = 768  # APPO's; PPO takes one fragment from each worker
    restart_failed_workers: bool = True
    restart_failed_sub_environments: bool = False
    max_restarts_in_a_row: Count = 16
    worker_timeout_s: Timeout = 10.0
    slow_start_s: Amount = 0.0
    close_timeout_s: Timeout = 2.0
    start_method: Literal["forkserver", "spawn"] | None = None
    checkpoint_every: Count = 0


class Config(Options, frozen=True, kw_only=True):
    """Envs and policies go by registry name, so a config is plain data and a checkpoint can hold it."""

    env: str = "CartPole-v1"
    eval_env: str | None = None  # default: `env`
    env_config: dict[str, Any] = field(default_factory=dict)
    workers: Positive = 3
    envs_per_worker: Positive = 1
    seed: Seed = 0
