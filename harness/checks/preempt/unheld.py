"""Find a checkpoint whose writer the trial could not stop halfway, so that no check claims to have seen it saved."""

from faulty_envs.probes.file_names import family, is_log
from harness.checks.preempt.restarts import Restart, Restarts
from harness.history.preempt_events import SaveStage


def unheld_checkpoint(restarts: Restarts) -> str | None:
    """Its name, or a description if even that is not known."""
    stages = [stage for life in restarts.lives for stage in life.of(SaveStage)]
    for stage in stages:
        if stage.unheld and family(stage.path) in restarts.checkpoints:
            return stage.path
    known = {family(path) for stage in stages for path in (stage.path, stage.target) if path}
    for restart in restarts.all:
        if restart.resumed:
            strangers = [path for path in _read_only_on_a_resume(restart) if not _is_among(family(path), known)]
            reads_a_seen_save = not restarts.checkpoints.isdisjoint(map(family, restart.life.reads))
            if strangers and not reads_a_seen_save:
                return strangers[0]
            if not restarts.saves:
                return "the checkpoint"
    return None


def _read_only_on_a_resume(restart: Restart) -> list[str]:
    always = set(restart.pasts[0].life.reads)
    return [path for path in restart.life.reads if path not in always and not is_log(path)]


def _is_among(path: str, known: set[str]) -> bool:
    """It may lie in a folder that was renamed, or behind a link."""
    return any(f"{path}/".startswith(f"{name}/") for name in known)
