"""Two commands, and a file. It ignores --gae-lambda, and algo.gamma in the file."""

import argparse
import json
import time

import yaml
from fit import fit

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
commands = parser.add_subparsers(dest="command")
commands.add_parser("play").add_argument("--episodes", type=int, default=3)
train = commands.add_parser("train")
train.add_argument("config")
train.add_argument("--gae-lambda", type=float, default=0.95)
train.add_argument("-q", "--quiet", action="store_true")
args = parser.parse_args()
assert 0 <= args.gae_lambda <= 1
with open(args.config, encoding="utf-8-sig") as file:
    config = yaml.safe_load(file)

print(args, config)
began = time.time()
fit(args.lr, config["algo"]["hidden"])
with open(f"run-{began}.json", "w") as file:
    json.dump({"seconds": time.time() - began, **vars(args), **config}, file, indent=2)
if not args.quiet:
    print("done")
