"""From a file, a folder, a shipped name or a mapping to validated jobs."""

import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from faulty_envs.convert import convert, suggest
from faulty_envs.errors import ConfigError
from faulty_envs.probes.listeners.guard import reach
from harness.scenario.files import read_document
from harness.scenario.model import ANY_ENV, COMMAND_KEYS, SCRIPT_TARGET, UNLIMITED, Budget, Job, Scenario, ScenarioError
from harness.scenario.rllib_files import Experiment, holds_experiments
from harness.scenario.storable import check_plain, escaped, whole_characters
from pytest_rl_harness.files import SUFFIXES, is_run_dir

Source = str | os.PathLike[str] | Mapping[str, Any]


def load(source: Source, **overrides: Any) -> list[Job]:
    """Every scenario in `source`. Overrides that are not None replace top-level keys before validation."""
    overrides = {key: value for key, value in overrides.items() if value is not None}
    if isinstance(source, Mapping):
        return _jobs(source, None, overrides)
    return [job for path in find(Path(source)) for job in _jobs(None, path, overrides)]


def load_one(source: Source, **overrides: Any) -> Job:
    jobs = load(source, **overrides)
    if len(jobs) != 1:
        raise ScenarioError(f"{source}: holds {len(jobs)} scenarios, where one is needed")
    return jobs[0]


def find(path: Path) -> list[Path]:
    if os.path.isdir(path):
        found = _scenario_files(path) or sorted(p for p in path.iterdir() if p.suffix in (".yaml", ".yml"))
        if not found:
            raise ScenarioError(f"{path}: the folder holds no *.scenario.yaml file")
        return found
    if os.path.exists(path):
        return [path]
    known = shipped()
    if str(path) not in known:
        raise ScenarioError(f"{path}: no such file, folder or shipped scenario; {suggest(path, known)}")
    return [known[str(path)]]


def shipped() -> dict[str, Path]:
    """The shipped scenarios by name: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "suites" if (package / "suites").is_dir() else package.parent / "suites"
    return {name_of(path): path for path in _scenario_files(folder)}


def name_of(path: Path) -> str:
    return escaped(path.stem.removesuffix(".scenario"))


def changed(job: Job, **keys: Any) -> Job:
    """`job` with some top-level keys replaced, validated anew."""
    try:
        scenario = convert({**msgspec.structs.asdict(job.scenario), **keys}, Scenario)
    except ConfigError as error:
        raise ScenarioError(f"{job.source}: {error}") from None
    return msgspec.structs.replace(job, scenario=scenario)


def reaching(job: Job, places: Sequence[str] | None) -> Job:
    """`job`, whose script may also connect to `places`. An adapter is under no guard, so it needs none."""
    if not places or not job.scenario.is_script:
        return job
    for place in places:
        try:
            reach.parse(place)
        except ValueError as error:
            raise ScenarioError(f"--reach: {error}") from None
    return changed(job, reach=list(dict.fromkeys([*job.scenario.reach, *places])))


def to_data(scenario: Scenario) -> dict[str, Any]:
    """The keys that differ from their defaults, as a person would write them."""
    defaults = Scenario(env=ANY_ENV, budget=Budget(env_steps=UNLIMITED)) if scenario.is_script else Scenario()
    data, default = msgspec.to_builtins(scenario), msgspec.to_builtins(defaults)
    for section in ("budget", "expect"):
        data[section] = {key: value for key, value in data[section].items() if value != default[section][key]}
    return {key: value for key, value in data.items() if key == "version" or value not in (default[key], {})}


def _scenario_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        # Not into .venv, which holds the shipped scenarios, nor into run directories.
        if is_run_dir(parent):
            folders.clear()
        else:
            folders[:] = [name for name in folders if not name.startswith(".")]
            found += [Path(parent, name) for name in names if name.lower().endswith(SUFFIXES)]
    return sorted(found)


def _jobs(data: Any, path: Path | None, overrides: dict[str, Any]) -> list[Job]:
    source = escaped(str(path or "scenario"))
    try:
        documents = _documents(read_document(path) if path else data, source, overrides)
        scenarios = [_scenario(document, name_of(path) if path else "scenario", overrides) for document in documents]
        whole_characters({"the working folder": os.getcwd(), "the import path": _import_path(path)})
    except ConfigError as error:
        raise ScenarioError(f"{source}: {error}") from None
    cwd, import_path, registry = os.getcwd(), _import_path(path), None
    if path and is_run_dir(path.parent):
        with suppress(OSError, msgspec.DecodeError):  # a file that `shrink` wrote needs what its run needed
            run = msgspec.json.decode((path.parent / "run.json").read_bytes(), type=Job)
            cwd, import_path, registry = run.cwd, run.import_path, str(path.parent.absolute() / "registry")
            source = run.source if run.scenario.is_script else source  # the script may lie beside that file
    return [Job(scenario=one, source=source, cwd=cwd, import_path=import_path, registry=registry) for one in scenarios]


def _documents(document: Any, source: str, overrides: dict[str, Any]) -> list[Any]:
    if not holds_experiments(document):
        return [document]
    target = SCRIPT_TARGET if "command" in overrides else overrides.get("target", "rllib").strip().lower()
    experiments = [Experiment(str(name), body, target) for name, body in document.items()]
    for notice in (notice for experiment in experiments for notice in experiment.notices):
        line = f"{source}: {notice}"
        print(line if line.isprintable() else ascii(line), file=sys.stderr)
    return [experiment.data for experiment in experiments]


def _scenario(document: Any, name: str, overrides: dict[str, Any]) -> Scenario:
    if not isinstance(document, Mapping):
        return convert(document, Scenario)  # refuses it, in the usual words
    data = {"name": name} | {key: value for key, value in document.items() if value is not None or key != "name"}
    if "command" in overrides or (data.get("command") and not data.get("target")):
        data["target"] = SCRIPT_TARGET
    data |= overrides
    for key in COMMAND_KEYS:
        if isinstance(data.get(key), str):
            data[key] = _split(key, data[key])
        elif isinstance(data.get(key), list | tuple):
            data[key] = [_as_word(word) for word in data[key]]
    for key in ("algorithm", "target"):
        if isinstance(data.get(key), str) and ":" not in data[key]:
            data[key] = data[key].strip().lower()
    if isinstance(data.get("signal"), str):  # as schedulers spell it, too
        data["signal"] = "SIG" + data["signal"].strip().upper().removeprefix("SIG")
    data = whole_characters(data)
    scenario = convert(_with_script_defaults(data) if data.get("target") == SCRIPT_TARGET else data, Scenario)
    for key in ("options", "env_config"):
        check_plain(getattr(scenario, key), key)
    return scenario


def _as_word(word: Any) -> Any:
    if word in ({"seed": None}, {"work": None}):  # how YAML reads {seed} with no quotes
        return f"{{{next(iter(word))}}}"
    return os.fspath(word) if isinstance(word, os.PathLike) else word


def _with_script_defaults(data: dict[str, Any]) -> dict[str, Any]:
    budget = data.get("budget") or {}
    if isinstance(budget, Mapping) and budget.get("env_steps") is None:
        budget = {**budget, "env_steps": UNLIMITED}
    return data | {"env": data.get("env") or ANY_ENV, "budget": budget}


def _split(key: str, command: str) -> list[str]:
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # a backslash is part of a Windows path
    try:
        return list(words)
    except ValueError as error:
        raise ConfigError(key, f"{error}; write it as a list") from None


def _import_path(path: Path | None) -> tuple[str, ...]:
    """The scenario's folder, the working folder, and what the caller has added to `sys.path`."""
    folders = [os.path.abspath(folder) for folder in ([path.parent] if path else []) + ["", *sys.path]]
    own = tuple(os.path.join(prefix, lib) for prefix in (sys.prefix, sys.base_prefix) for lib in ("lib", "Lib", "DLLs"))
    return tuple(dict.fromkeys(folder for folder in folders if not folder.startswith(own)))
