"""Find the first commit that computes otherwise than a good one. Each is compared in a temporary checkout."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.history.compare_events import Difference
from harness.history.run_dir import read_history
from harness.history.verdict import Verdict
from harness.measures import Unmeasurable
from harness.measures.compare.comparison import comparison
from harness.measures.compare.obstacles import DoesNotRun
from harness.runner.checkout import commit_of, git, top_of
from harness.runner.script import home
from harness.scenario.model import Job, ScenarioError
from harness.trials.result import RunResult
from harness.trials.runs import run_job


class Bisection(Struct, kw_only=True):
    """`commit` is None if no commit differs, or if it may be any of the `candidates`."""

    verdict: Verdict
    reason: str
    commit: str | None = None
    subject: str | None = None
    difference: Difference | None = None
    candidates: list[str] = []
    skipped: list[str] = []
    run_dir: Path | None = None  # of the comparison that the reason rests on


class _Hopeless(Exception):
    """No commit can be compared with the good one."""


def bisect(job: Job, good: str, bad: str, out: Path, tell: Callable[[str, RunResult], None]) -> Bisection:
    tree = top_of(home(job))
    good, bad = commit_of(tree, good, "--good"), commit_of(tree, bad, "--bad")
    ancestors = _ancestors(tree, good, bad)
    results: dict[str, RunResult] = {}

    def compare(commit: str) -> RunResult:
        scenario = replace(job.scenario, name=commit[:12], against=good)
        result = results[commit] = run_job(replace(job, scenario=scenario, commit=commit), out)
        tell(commit, result)
        if not any(each.closeness for each in results.values()) and not _is_the_commits_own_trouble(result):
            raise _Hopeless(result)
        return result

    try:
        suspects = _narrow(ancestors, bad, compare)
    except _Hopeless as hopeless:
        return Bisection(verdict=Verdict.INCONCLUSIVE, reason=hopeless.args[0].reason, run_dir=hopeless.args[0].run_dir)
    skipped = [commit for commit, result in results.items() if _is_skipped(result)]
    differing = [commit for commit in suspects if commit in results and commit not in skipped]
    if not suspects:
        reason = f"{bad[:12]} computes the same as {good[:12]}: {results[bad].checks[0].reason}"
        return Bisection(verdict=Verdict.PASS, reason=reason, skipped=skipped, run_dir=results[bad].run_dir)
    last = results[differing[0] if differing else suspects[0]]
    found = {"difference": last.difference if differing else None, "skipped": skipped, "run_dir": last.run_dir}
    if len(suspects) > 1 or not differing:
        reason = "the first to differ may be any of the candidates, since commits that do not run lie among them"
        reason = reason if differing else "no commit that runs differs, and the last ones do not run"
        return Bisection(verdict=Verdict.INCONCLUSIVE, reason=reason, candidates=suspects, **found)  # type: ignore[arg-type]
    subject = git(tree, "log", "-1", "--format=%s", "--no-show-signature", suspects[0])
    return Bisection(verdict=Verdict.FAIL, reason=last.checks[0].reason, commit=suspects[0], subject=subject, **found)  # type: ignore[arg-type]


def _ancestors(tree: Path, good: str, bad: str) -> dict[str, int]:
    """For each commit that `bad` has and `good` lacks, oldest first: its ancestors among them and itself, as bits."""
    lines = git(tree, "rev-list", "--parents", "--topo-order", "--reverse", bad, f"^{good}").splitlines()
    if not lines:
        raise ScenarioError(f"--bad: {bad[:12]} has no commit that {good[:12]} lacks; --good must be the earlier one")
    ancestors: dict[str, int] = {}
    for index, (commit, *parents) in enumerate(map(str.split, lines)):
        ancestors[commit] = 1 << index
        for parent in parents:
            ancestors[commit] |= ancestors.get(parent, 0)
    return ancestors


def _narrow(ancestors: dict[str, int], bad: str, compare: Callable[[str], RunResult]) -> list[str]:
    """The commits that may be the first to differ. Each step tries the one that splits them most evenly."""
    bits = {commit: 1 << index for index, commit in enumerate(ancestors)}
    suspects, untried, commit = ancestors[bad], list(ancestors), bad
    while True:
        untried.remove(commit)
        result = compare(commit)
        if not _is_skipped(result):
            suspects &= ancestors[commit] if result.difference else ~ancestors[commit]
        untried = [each for each in untried if suspects & bits[each]]
        if not untried:
            return [each for each in ancestors if suspects & bits[each]]
        commit = min(untried, key=lambda each: abs(2 * (ancestors[each] & suspects).bit_count() - suspects.bit_count()))


def _is_skipped(result: RunResult) -> bool:
    """A commit that fails later on does not run either, unless that is only on the tape."""
    difference = result.difference
    return (difference.what == "error" and not difference.on_tape) if difference else not result.closeness


def _is_the_commits_own_trouble(result: RunResult) -> bool:
    try:
        comparison(read_history(result.run_dir))
    except DoesNotRun as obstacle:
        return not obstacle.is_old
    except Unmeasurable:
        pass
    return False
