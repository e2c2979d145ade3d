"""One small adapter for each stack, and how a scenario's `target` finds it."""

from importlib.util import find_spec
from typing import NamedTuple

from faulty_envs.convert import suggest
from faulty_envs.errors import ConfigError
from harness.registry.errors import RegistryError
from harness.registry.references import load_reference
from harness.scenario.model import SCRIPT_TARGET, Scenario
from harness.targets.base import Target

ENTRY_POINTS = "rl_harness.targets"
#: The best that these can do about a crash is to fail fast.
NEVER_RESTART = ("gymnasium", "sb3")


class _BuiltIn(NamedTuple):
    adapter: str
    slow_imports: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # modules that come with the extra of the target's name


BUILT_IN = {
    "reference": _BuiltIn("harness.targets.reference:Reference", ("harness.targets.reference",)),
    "rllib": _BuiltIn("harness.targets.rllib:RLlib", ("torch",), needs=("ray", "tree")),
    "sb3": _BuiltIn("harness.targets.sb3:SB3", ("stable_baselines3", "torch._dynamo"), needs=("stable_baselines3",)),
    "gymnasium": _BuiltIn("harness.targets.gymnasium:Gymnasium"),
}


def slow_imports(scenario: Scenario) -> list[str]:
    """What is worth importing once for many runs. The user's modules never are: each run gets them fresh."""
    known = BUILT_IN.get(scenario.target)
    may_use_torch = scenario.algorithm != "none" and (scenario.target == "reference" or not known)
    return ["harness.targets.envs", *(known.slow_imports if known else ()), *(["torch"] if may_use_torch else [])]


def find(name: str) -> type[Target]:
    try:
        adapter = load_reference(_reference(name))
    except RegistryError as error:
        raise ConfigError("target", str(error)) from None
    if not (isinstance(adapter, type) and issubclass(adapter, Target)):
        raise ConfigError("target", f"{name} is not a subclass of harness.Target")
    return adapter


def _reference(name: str) -> str:
    if known := BUILT_IN.get(name):
        if not all(map(find_spec, known.needs)):
            raise ConfigError("target", f'{name} is not installed; run: pip install "rl-harness[{name}]"')
        return known.adapter
    if ":" in name:
        return name
    from importlib.metadata import entry_points

    offered = {point.name.lower(): f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}
    if name not in offered:
        hint = suggest(name, [*BUILT_IN, SCRIPT_TARGET, *offered])
        raise ConfigError("target", f"{name!r} is not a target or 'module:attr'; {hint}")
    return offered[name]
