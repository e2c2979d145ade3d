"""Does it survive a bad env, and still learn? One run with the faults, and then the twins that its measures need."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from faulty_envs.kinds import KINDS
from faulty_envs.spec import recipe_of
from harness.history import events as ev
from harness.history.model import History, MissingTwin, StoppedTwin
from harness.history.probe_events import EnvMade, EnvUsed
from harness.history.run_dir import REGISTRY, read_history
from harness.history.twins import PLAIN
from harness.measures import Measure, NoSubject, Unmeasurable
from harness.measures.interference import obstacle
from harness.runner import folders
from harness.runner.adapter import run_adapter
from harness.runner.scratch import Lessons
from harness.runner.script import Probes, run_script, standard_probes
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.twins import twin_job


def conduct(job: Job, run: Path, watcher: Watcher | None, warm: bool, measures: Sequence[Measure[object]]) -> None:
    trial = (_ScriptTrial if job.scenario.is_script else _AdapterTrial)(job, run, watcher, warm)
    trial.run_with_faults()
    while job.scenario.twin and (role := wanted_twin(history := read_history(run), measures)):
        twin = twin_job(job, role, history)
        trial.run_twin(twin, folders.new_twin(run, role, twin))


def wanted_twin(history: History, measures: Sequence[Measure[object]]) -> str | None:
    """The role of the next twin that a measure needs."""
    if obstacle(history):
        return None
    try:
        for measure in measures:
            with suppress(NoSubject, Unmeasurable, StoppedTwin):
                measure(history)
    except MissingTwin as missing:
        return missing.role
    return None


class _Trial:
    def __init__(self, job: Job, run: Path, watcher: Watcher | None, warm: bool) -> None:
        self._job, self._run, self._watcher, self._warm = job, run, watcher, warm


class _AdapterTrial(_Trial):
    def run_with_faults(self) -> None:
        refusals: list[ev.Refused] = []

        def watch(events: Sequence[ev.Event]) -> None:
            refusals.extend(event for event in events if isinstance(event, ev.Refused))
            if self._watcher:
                self._watcher(events)

        run_adapter(self._job.scenario, self._run, watch, self._warm)
        for refused in refusals:
            raise Unsupported(self._job.source, refused.key, refused.cause)

    def run_twin(self, twin: Job, folder: Path) -> None:
        if (self._run / REGISTRY).exists():
            shutil.copytree(self._run / REGISTRY, folder / REGISTRY)
        run_adapter(twin.scenario, folder, self._watcher, warm=True)


class _ScriptTrial(_Trial):
    _only_for_spaces: tuple[int, ...] = ()
    _lessons = Lessons()

    def run_with_faults(self) -> None:
        job, scenario = self._job, self._job.scenario
        self._refuse_what_a_script_lacks()
        if scenario.twin and recipe_of(scenario.faults).hits_init:
            self._find_envs_that_are_never_used()
        self._run_script(job, self._run, self._probes(job), in_place=not scenario.scratch)

    def run_twin(self, twin: Job, folder: Path) -> None:
        self._run_script(twin, folder, self._probes(twin))

    def _run_script(self, job: Job, folder: Path, probes: Probes, in_place: bool = False) -> None:
        self._lessons = run_script(
            job,
            folder,
            lambda script: script.start(probes, warm_if_slow=True),
            watcher=self._watcher,
            lessons=self._lessons,
            in_place=in_place,
        )

    def _probes(self, job: Job) -> dict[str, dict[str, object]]:
        probes = standard_probes(job.scenario)
        probes["faults"]["only_for_spaces"] = self._only_for_spaces
        return probes

    def _find_envs_that_are_never_used(self) -> None:
        """A fault at `init` comes before an env can show that it is a worker, so the plain twin goes first."""
        twin = twin_job(self._job, PLAIN, History(self._job.scenario, []))
        folder, probes = folders.new_twin(self._run, PLAIN, twin), self._probes(twin)
        probes["faults"]["note_making"] = True
        self._run_script(twin, folder, probes)
        history = read_history(folder)
        used = {event.path for event in history.of(EnvUsed)}
        if used:  # a twin that never got going shows nothing
            self._only_for_spaces = tuple({event.path for event in history.of(EnvMade)} - used)

    def _refuse_what_a_script_lacks(self) -> None:
        scenario, source = self._job.scenario, self._job.source
        if scenario.envs_per_worker > 1:
            raise Unsupported(source, "envs_per_worker", "must be 1 for a script: each env that it uses is one worker")
        if scenario.algorithm not in (None, "none", "ppo", "appo"):
            raise Unsupported(source, "algorithm", "is the script's own choice; leave it out")
        for key in scenario.options.keys() - {"pause_s"}:
            raise Unsupported(source, f"options.{key}", "a script has no options; put them in its command")
        for index, fault in enumerate(scenario.faults.plan):
            if fault.at not in KINDS[fault.kind].env_sites:
                cause = f"a script's run under trial: faults has no {fault.at}; use step"
                raise Unsupported(source, f"faults.plan[{index}].at", cause)
