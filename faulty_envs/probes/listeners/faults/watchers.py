"""Give each env the watcher for its interface."""

from __future__ import annotations

import time
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import frames
from faulty_envs.probes.listeners.faults.agents import ParallelWatcher, TurnWatcher
from faulty_envs.probes.listeners.faults.batch import BatchWatcher
from faulty_envs.probes.listeners.faults.single import SingleWatcher, Watcher
from faulty_envs.probes.listeners.faults.worker import Rules, StepBudget
from faulty_envs.probes.taps.envs.choice import innermost
from faulty_envs.probes.taps.envs.interfaces import Interface
from faulty_envs.recipe import Recipe
from faulty_envs.schedule import NEVER, draw_seconds

_FOR_AGENTS: dict[str, type[Watcher]] = {"parallel": ParallelWatcher, "aec": TurnWatcher}


class Watchers:
    """An env is a worker from its first use. A fault at `init` cannot wait for that.

    So a twin first notes the call paths that make envs (`note_making`), and those whose envs are never used are
    `only_for_spaces` here.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        run = journal.run_dir()
        assert run is not None
        self.recipe = Recipe(settings.get("faults", {}))
        budget = StepBudget(settings.get("step_budget") or NEVER)
        self.rules = Rules(run, self.recipe, budget, settings.get("note_resets", False))
        self._note_making, self._only_for_spaces = settings.get("note_making"), settings.get("only_for_spaces", ())
        self._delays = any(key.startswith("init_time_s") for key in settings.get("faults", {}))
        self.see_making = bool(self.recipe.hits_init or self._delays or self._note_making)
        self._paths: dict[int, int] = {}  # by the env's id
        self._made = count()
        self._seen: set[str] = set()

    def at_first_use(self, env: Any, interface: Interface) -> Watcher:
        if self._note_making:
            journal.write("env_used", path=self._paths.pop(id(innermost(env)), None))
        return self._watcher(env, interface)

    def at_making(self, env: Any, interface: Interface) -> Watcher | None:
        path = frames.call_path()
        if self._note_making:
            self._paths[id(innermost(env))] = path
            journal.write("env_made", path=path)
        if self.recipe.hits_init and path not in self._only_for_spaces:
            watcher = self._watcher(env, interface)
            for worker in watcher.workers:
                worker.init()
            return watcher
        time.sleep(draw_seconds(self.recipe.init_delay, f"{self.recipe.seed}/{next(self._made)}"))
        return None

    def _watcher(self, layer: Any, interface: Interface) -> Watcher:
        env = innermost(layer)
        module = type(env).__module__.replace("__mp_main__", "__main__")
        name = getattr(getattr(env, "spec", None), "id", None) or f"{module}:{type(env).__qualname__}"
        if name not in self._seen:
            self._seen.add(name)
            agents = len(getattr(env, "possible_agents", None) or [0])
            journal.write("env_seen", name=str(name), interface=interface.name, agents=agents, rows=interface.rows or 1)
        kind = BatchWatcher if interface.rows else _FOR_AGENTS.get(interface.name, SingleWatcher)
        return kind(self.rules, layer, interface)
