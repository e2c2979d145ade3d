"""The time to shrink a failure that needs two faults out of a dozen."""

import json
from tempfile import TemporaryDirectory

import harness
from benchmarks.timing import timed
from tests.search.test_shrink import DOZEN, MUTANT


def main():
    with TemporaryDirectory() as out:
        run = harness.run(
            {
                "target": f"{MUTANT}CallbackLostAfterTwoSignals",
                "faults": {"plan": DOZEN},
                "budget": {"env_steps": 20_000},
            },
            out=out,
        )
        seconds, line = timed("-m", "harness", "shrink", run.run_dir, "--json")
    print(f"  {len(DOZEN)} faults to {json.loads(line)['faults']} in {seconds:.1f} s")
