"""It ignores --algo.gae-lambda, --algo.anneal and --algo.target-kl."""

from dataclasses import dataclass, field
from typing import Literal

import tyro
from fit import fit


@dataclass
class Algo:
    lr: float = 0.1
    gae_lambda: float = 0.95
    anneal: bool = True
    centre: bool = True
    target_kl: float | None = None
    loss: Literal["mse", "l1"] = "mse"


@dataclass
class Small:
    hidden: tuple[int, ...] = (4, 4)


@dataclass
class Large:
    hidden: tuple[int, ...] = (64,)


@dataclass
class Args:
    network: Small | Large
    algo: Algo = field(default_factory=Algo)


args = tyro.cli(Args)
print(args)
fit(args.algo.lr, args.network.hidden, args.algo.centre, args.algo.loss)
