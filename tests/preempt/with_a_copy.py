"""A value network beside an untrained copy of it, which resumes soundly. The options vary how the copy is held and
run, and the precision of the checkpoint. `--resume` says what a start does about the copy."""

import argparse
import copy
import os

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--run", default="module", choices=["module", "compiled", "compiled-loss", "script", "functional"])
parser.add_argument("--follow", default="hard", choices=["hard", "soft", "replace", "never"])
parser.add_argument("--period", type=int, default=10)
parser.add_argument("--resume", default="load", choices=["load", "copy", "forget", "only", "twin", "cold"])
parser.add_argument("--precision", default="float32")
parser.add_argument("--round-optimizer", action="store_true")
parser.add_argument("--temperature-first", action="store_true", help="another optimizer steps before the copy runs")
parser.add_argument("--table", choices=["kept", "lost"], help="a large one, in which one number trains")
parser.add_argument("--remake", type=int, default=0, help="the updates after which the optimizer is made anew")
parser.add_argument("--forget-optimizer", action="store_true")
parser.add_argument("--optimizer-holds-it", action="store_true")
parser.add_argument("--rate", type=float, default=1e-2)
args = parser.parse_args()

torch.manual_seed(0)
heads = [nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1)) for _ in range(2)]
q, twin = heads
table = nn.Embedding(40_000 if args.table else 2, 1)
temperature = nn.Parameter(torch.zeros(1))
target = copy.deepcopy(q)
if args.run == "compiled":
    q, target = torch.compile(q), torch.compile(target)
elif args.run == "script":
    target = torch.jit.script(target)
elif args.run == "functional":
    target = {name: weight.detach() for name, weight in target.named_parameters()}
held = [q, twin, table, *[target] * args.optimizer_holds_it]
optimizer = torch.optim.Adam([weight for net in held for weight in net.parameters()], args.rate)
tuner = torch.optim.SGD([temperature], 0.01)


def weights(net):
    return net if isinstance(net, dict) else net.state_dict()


def move(net, source, share=1.0):
    for weight, wanted in zip(weights(net).values(), weights(source).values(), strict=True):
        weight.lerp_(wanted.float(), share)


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    return value.to(getattr(torch, args.precision)) if torch.is_tensor(value) else value


def loss_of(before, after):
    with torch.no_grad():
        value = torch.func.functional_call(q, target, after) if args.run == "functional" else target(after)
    goal = before[:, :1] + 0.9 * value
    return (q(before) + table(torch.tensor(1)) - goal).square().mean() + (twin(before) - goal).square().mean()


if args.run == "compiled-loss":
    loss_of = torch.compile(loss_of, fullgraph=True)
done = 0
if os.path.exists("last.pt"):
    saved = torch.load("last.pt")
    q.load_state_dict(saved["target" if args.resume == "only" else "q"])
    twin.load_state_dict(saved["q" if args.resume == "twin" else "twin"])
    if args.table != "lost":
        table.load_state_dict(saved["table"])
    if args.resume != "forget":
        move(target, q if args.resume == "copy" else saved["target"])
    temperature.data, done = torch.zeros(1) if args.resume == "cold" else saved["temperature"], saved["done"]
    if not args.forget_optimizer:
        optimizer.load_state_dict(saved["optimizer"])

for step in range(done + 1, 1_000_000):
    if args.remake and (step - 1) % args.remake == 0:
        optimizer = torch.optim.Adam(optimizer.param_groups[0]["params"], args.rate)
    if args.temperature_first:
        tuner.zero_grad()
        (temperature - torch.rand(1)).square().sum().backward()
        tuner.step()
    optimizer.zero_grad()
    loss_of(torch.randn(8, 4), torch.randn(8, 4)).backward()
    optimizer.step()
    if args.follow == "soft":
        move(target, q, 0.05)
    elif args.follow == "hard" and step % args.period == 0:
        move(target, q)
    elif args.follow == "replace" and step % args.period == 0:
        target = copy.deepcopy(q)
    if step % 20 == 0:
        nets = rounded({"q": weights(q), "twin": weights(twin), "table": weights(table), "target": weights(target)})
        state = rounded(optimizer.state_dict()) if args.round_optimizer else optimizer.state_dict()
        torch.save(nets | {"optimizer": state, "temperature": temperature.data, "done": step}, "last.tmp")
        os.replace("last.tmp", "last.pt")
