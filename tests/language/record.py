"""Record the audits of language models, for tests that need no live run: `python -m tests.language.record`."""

import sys
import tempfile
from pathlib import Path

from tests.audit.record import store
from tests.language import cases

RECORDED = Path(__file__).with_name("recorded")
STORED = (
    "grpo.py scores-backwards",
    "grpo.py skips-end goes-on",
    "grpo.py wrong-groups",
    "grpo.py no-epsilon",
    "grpo.py no-temperature",
    "grpo.py lora adapter-stays-on",
    "recurrent.py reversed",
    "recurrent.py wrong-sign",
    "with_trl.py rloo lora",
)


def name_of(case):
    return "-".join(case.replace(".py", "").split())


def record(case):
    with tempfile.TemporaryDirectory() as folder:
        result = cases.run(Path(folder), case, trial="audit")
        cases.assert_its_verdict(case, result)
        private_folders = [folder, Path.cwd(), sys.prefix, *filter(None, sys.path)]
        store(name_of(case), result.run_dir, private_folders, RECORDED)


if __name__ == "__main__":
    for each in sys.argv[1:] or STORED:
        record(each)
