"""How often `compare` is wrong, on edits to the source of five libraries.

    python -m benchmarks edits            # all
    python -m benchmarks.edits skrl sb3   # those whose names hold one of these words

It needs the libraries of `tox -e nightly`. An edit is made in memory, so that no installed file changes.
"""

import json
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import harness
from benchmarks.edits.catalogue import EDITS

TESTS = Path(__file__).parents[2] / "tests"
SCRIPTS = {
    "sb3": Path(__file__).with_name("with_sb3.py"),
    "rsl_rl": TESTS / "batches/with_rsl_rl.py",
    **{name: TESTS / f"audit/scripts/with_{name}.py" for name in ("skrl", "tianshou", "torchrl")},
}


def compare(edit, folder):
    library, *arguments = edit.script.split()
    source = SCRIPTS[library].read_text(encoding="utf-8")
    source = source.replace("=512", "=128").replace("(512,", "(128,")  # shorter rollouts, so that 100 updates come soon
    if library == "rsl_rl":
        source = f"import tensordict\n{source}"  # the harness keeps this slow import warm
    (folder / "old.py").write_text(source, encoding="utf-8")
    change = f"from editing import edit\nedit({edit.function!r}, {edit.old!r}, {edit.new!r})\n"
    (folder / "new.py").write_text(change + source, encoding="utf-8")
    for helper in (Path(__file__).with_name("editing.py"), TESTS / "batches/points.py"):
        shutil.copy(helper, folder)
    commands = {"command": ["python", "new.py", *arguments], "other_command": ["python", "old.py", *arguments]}
    (folder / "compare.scenario.yaml").write_text(json.dumps({"trial": "compare", **commands}))
    return harness.run(folder / "compare.scenario.yaml", out=folder / "runs")


def main(words=("",)):
    outcomes = Counter()
    for name, edit in EDITS.items():
        if any(word in name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                result = compare(edit, Path(folder))
            has_crashed = result.difference and result.difference.what == "error"
            outcome = "error" if has_crashed else result.closeness or "inconclusive"
            outcomes["real" if edit.is_real else "neutral", outcome] += 1
            mark = "" if outcome in (["different"] if edit.is_real else ["identical", "rounding"]) else "WRONG "
            print(f"  {mark}{name} ({result.seconds:.0f} s): {result.checks[0].reason}", flush=True)
    for (kind, outcome), count in sorted(outcomes.items()):
        print(f"  {kind} edits, {outcome}: {count}")
