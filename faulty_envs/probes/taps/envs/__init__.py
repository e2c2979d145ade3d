"""The one patch on the script's envs. Classes are patched and nothing is wrapped, so the script sees its own types.

A listener gives each env a *watcher*: an object with any of these methods. Each gets the real method, and then the
call's arguments, and returns what the script is to get. The first listener's watcher is nearest to the env.

- `reset`, `step` and `close`
- `peek`, where the script asks a batch for its observations, and `observe`, where it asks for one agent's
- `quiet_step(method, env, action)`, a shorter way for a sole watcher. It gives None to have `step` called instead.
"""

from __future__ import annotations

from faulty_envs.probes.taps.envs import classes, table


def on_use(factory: table.Factory) -> None:
    """`factory(env, interface)` is called as the script first uses each env, and gives its watcher or None."""
    table.at_first_use.append(factory)


def on_making(factory: table.Factory) -> None:
    """The same, as soon as each env is made. One that gets a watcher here gets none at its first use."""
    table.at_making.append(factory)


def attach(env_name: str) -> None:
    """After any call of `on_making`. `env_name` is the scenario's `env`."""
    table.choice.name(env_name)
    classes.patch_as_imported(env_name)
