"""It ignores --algo.gamma and --algo.target_kl."""

from dataclasses import dataclass

from fit import fit
from jsonargparse import auto_cli


@dataclass
class Algo:
    lr: float = 0.1
    gamma: float = 0.99
    centre: bool = False
    target_kl: float | None = None


def main(algo: Algo, hidden: tuple[int, ...] = (4,)):
    print(algo)
    fit(algo.lr, hidden, algo.centre)


auto_cli(main)
