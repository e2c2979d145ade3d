"""The public surface of the installed harness, as a flat list of facts.

At a release, store it: `python tests/released/surface.py > tests/released/VERSION/surface.txt`.
"""

import dataclasses
import inspect
from functools import reduce
from importlib import import_module

import msgspec
import typer

#: What the manual names, by module. Classes bring their constructor's parameters and their fields.
NAMES = {
    "harness": """
        Finding Progress RunResult RunResult.reason RunResult.check ScenarioError Verdict atomic_write check_atomic_save
        check_logs check_store fault_plans make_env make_eval_env read_logs register_env register_policy run
        Target.start Target.train Target.close Target.evaluate Target.saver Target.algorithms Target.Options
        Target.first_worker Target.logger Target.witnesses""",
    "harness.events": "Callback Delivered Dropped Published Restored Resumed Saved WorkerFailed record",
    "harness.private_ray": "private_cluster use_environment Cluster.add_node Node.kill",
    "harness.registry": """
        FolderStore MemoryStore RayStore Registry RegistryError default_registry Registry.env Registry.policy
        Registry.register_env Registry.register_policy Registry.copy_to""",
    "harness.registry.faulty_stores": "FAULTY_STORES EmptyForMissing",
    "harness.storage.atomic": "atomic_folder",
    "harness.storage.checkpoints": """
        Checkpoint CheckpointError DamagedCheckpointWarning load_checkpoint save_checkpoint""",
    "harness.storage.held": "hold_file",
    "harness.storage.result_logs": "ResultLogError ResultLogs ResultLogs.write ResultLogs.error",
    "harness.trainer": """
        APPO PPO Callbacks.on_workers_recreated ThreadDiedError WorkerFailedError APPO.train APPO.evaluate APPO.save
        APPO.from_checkpoint RandomActions""",
    "harness.plugin": "run_scenario hold_file",
    "faulty_envs": """
        CartPoleCrashing EnvError FaultyEnv MultiAgentCartPoleCrashing ResetBudget ResetBudget.wrap ResetBudget.used
        ResetBudgetExceeded""",
}
ADAPTERS = ("reference", "gymnasium", "sb3", "rllib")


def python_names():
    for module, names in NAMES.items():
        for name in names.split():
            found = reduce(getattr, name.split("."), import_module(module))
            yield f"python {module}.{name}"
            if module != "harness.plugin":  # pytest gives a fixture its parameters
                yield from (f"python {module}.{name} {fact}" for fact in _parts(found))


def _parts(thing):
    if isinstance(thing, type) and issubclass(thing, BaseException):
        return
    if dataclasses.is_dataclass(thing):
        yield from (f"has {field.name}" for field in dataclasses.fields(thing))
    elif isinstance(thing, type) and issubclass(thing, msgspec.Struct):
        yield from (f"has {field}" for field in thing.__struct_fields__)
    elif inspect.isroutine(thing) or type(thing) is type:
        for position, parameter in enumerate(inspect.signature(thing).parameters.values()):
            if parameter.name.startswith("_") or parameter.kind is parameter.VAR_KEYWORD:
                continue
            place = f" at {position}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            yield f"takes {parameter.name}{place}"
            if parameter.default is not parameter.empty:
                yield f"can do without {parameter.name}"


def commands():
    from harness.cli import app

    for name, command in typer.main.get_command(app).commands.items():
        yield f"command {name}"
        for parameter in command.params:
            yield from (f"command {name} {flag}" for flag in parameter.opts + parameter.secondary_opts if "--" in flag)


def scenario_keys():
    from harness.scenario.model import json_schema

    schema = json_schema()

    def walk(node, path):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        yield from (f"key {path} may be {word}" for word in node.get("enum", ()))
        for key, inner in node.get("properties", {}).items():
            yield f"key {path}.{key}"
            yield from walk(inner, f"{path}.{key}")
        for inner in (*node.get("anyOf", ()), *([node["items"]] if node.get("items") else ())):
            yield from walk(inner, path)

    return walk(schema, "scenario")


def targets():
    from harness.registry.references import load_reference
    from harness.targets import BUILT_IN

    for name in ADAPTERS:
        adapter = load_reference(BUILT_IN[name].adapter)
        yield from (f"target {name} runs {algorithm}" for algorithm in adapter.algorithms)
        yield from (f"target {name} takes {option}" for option in adapter.Options.__struct_fields__)


def pytest_names():
    from harness.scenario.loading import shipped
    from pytest_rl_harness import hooks as plugin

    class Recorder(list):
        def getgroup(self, name):
            return self

        def addoption(self, flag, **_):
            self.append(flag)

    plugin.pytest_addoption(flags := Recorder())
    yield from (f"pytest {flag}" for flag in flags)
    yield from (f"marker {marker}" for marker in plugin.MARKERS)
    yield from (f"shipped {name}" for name in shipped())


def surface():
    return sorted({*python_names(), *commands(), *scenario_keys(), *targets(), *pytest_names()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
