"""It ignores --target-kl and --anneal."""

import enum

import typer
from fit import fit


class Loss(enum.Enum):
    SQUARED = "mse"
    ABSOLUTE = "l1"


def main(steps: int, lr: float = 0.1, target_kl: float | None = None, anneal: bool = True, loss: Loss = Loss.SQUARED):
    print(locals())
    fit(lr, loss=loss.value, steps=steps)


typer.run(main)
