"""It ignores --gamma and --anneal."""

import click
from fit import fit


@click.group()
@click.option("--lr", default=0.1)
@click.pass_context
def main(context, lr):
    context.obj = lr


@main.command()
@click.option("--gamma", type=click.FloatRange(0.4, 1), default=0.99)
@click.option("--anneal/--no-anneal", default=True)
@click.option("--centre", is_flag=True)
@click.option("--loss", type=click.Choice(["mse", "l1"]), default="mse")
@click.option("--hidden", type=int, multiple=True, default=[4])
@click.pass_obj
def train(lr, **options):
    for name, value in options.items():
        print(f"{name:>10}: {value}")
    fit(lr, options["hidden"], options["centre"], options["loss"])


main()
