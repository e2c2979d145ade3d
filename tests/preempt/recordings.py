"""Real trials, kept in `recorded`. `python -m tests.preempt.recordings NAME...` records them anew."""

import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.preempt import cases

FOLDER = Path(__file__).with_name("recorded")
KILL = {"kind": "kill", "at": "update", "n": 23}


class Recording(NamedTuple):
    options: str
    verdict: str
    check: str  # the only one that may fail
    words: str  # of its reason
    plan: tuple = ()
    script: Path = cases.SCRIPT
    keys: tuple = ()  # of the scenario, or its launcher


def broken(name, *plan):
    options, check, words = cases.BROKEN[name]
    return Recording(options, "fail", check, words, plan)


def with_a_loader(options, verdict, check, words):
    return Recording(options, verdict, check, words, (KILL,), cases.WITH_A_LOADER)


def with_a_buffer(options, verdict, check, words):
    return Recording(options, verdict, check, words, (KILL | {"n": 147},), cases.WITH_VARIABLES, (("twin", False),))


def on_ranks(options, fault, check, words):
    return Recording(options, "fail", check, words, (fault,), cases.ON_RANKS, (("launcher", cases.TORCHRUN),))


RECORDINGS = {
    **{name: broken(name, KILL) for name in ("critic", "optimizer", "lambda", "normaliser")},
    **{name: broken(name, KILL) for name in ("wipes-log", "unflushed", "late-metric")},
    **{name: broken(name) for name in ("never-loads", "never-saves", "sorts-as-text", "in-place", "two-files")},
    "in-a-thread": Recording(cases.SOUND["in-a-thread"], "pass", "saves_atomically", "old checkpoint or the new"),
    "one-behind": Recording("--bug one-behind", "fail", "resumes", "went back to update", script=cases.IN_BACKGROUND),
    "on-sigterm-only": Recording(cases.SOUND["on-sigterm-only"], "pass", "resumes", "seen to save only on SIGTERM"),
    "bit-for-bit": with_a_loader("", "pass", "resumes", "It resumes bit for bit"),
    "from-zero": with_a_loader("--count from-zero", "pass", "variables_kept", "to no effect in"),
    "steps": with_a_loader("--forget steps", "fail", "variables_kept", "index: 19 at the save, 0 after it"),
    "buffer-kept": with_a_buffer("", "pass", "replay_kept", "still trains on old experience"),
    "buffer-lost": with_a_buffer("--forget buffer", "fail", "replay_kept", "its old experience is gone"),
    "rank-loads": on_ranks("--bug first-rank-loads", KILL, "resumes", "on rank 1"),
    "rank-optimizer": on_ranks("--bug first-rank-optimizer", KILL, "optimizer_kept", "on rank 1"),
    "rank-hangs": on_ranks("--bug waits-for-ever", KILL | {"rank": 1, "seconds": 4}, "survives_lost_rank", "hung"),
    "native-in-place": Recording(
        "native-in-place", "inconclusive", "saves_atomically", "written by native code", script=cases.OTHER_WRITERS
    ),
}


def keep(run, name):
    """All that the checks read, without the folders of the machine that made it."""
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    own = run.parents[1], sys.prefix, sys.base_prefix, FOLDER.parents[2]
    folders = "|".join(re.escape(str(folder)) for folder in own)
    for path in (run / "run.json", run / "output.txt", *run.glob("journal/*.jsonl")):
        copy = FOLDER / name / path.relative_to(run)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(re.sub(folders.encode(), b"/project", path.read_bytes()))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        recording = RECORDINGS[name]
        with tempfile.TemporaryDirectory() as folder:
            keys = dict(recording.keys, script=recording.script)
            result = cases.run(Path(folder), recording.options, *recording.plan, **keys)
            keep(Path(result.run_dir), name)
