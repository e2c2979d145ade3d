"""The manual's examples run, page by page, in an empty folder.

A block whose first line is `# NAME.py` or `# NAME.yaml` is saved as that file. Other Python blocks run, and other YAML
blocks must be valid scenarios. In a block marked `sh run`, each line runs, and must exit with 0 or as it says.
"""

import re
import shlex
import subprocess
import sys

import pytest

from harness.checks.faults import CHECKS
from harness.scenario.loading import load
from harness.scenario.model import json_schema
from harness.search.rows import ROWS
from harness.trainer.config import Options
from scripts import peer_matrix
from tests.conftest import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")))}
PROGRAMS = {"rl-harness": ["-m", "harness"], "pytest": ["-m", "pytest"], "python": []}


def blocks(page):
    return re.findall(r"^```(python|yaml|sh run)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.needs_torch
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_examples_run(page, tmp_path, write):
    def python(words, status=0):
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, f"{words}\n{done.stdout}{done.stderr}"

    for language, text in blocks(page):
        named = re.match(r"# (\S+\.(py|yaml))\n", text)
        if language == "sh run":
            for line in text.splitlines():
                program, *words = shlex.split(line, comments=True)
                python(
                    [*PROGRAMS[program], *words], int(status[1]) if (status := re.search(r"exits (\d)", line)) else 0
                )
        elif language == "yaml":
            assert load(write(named[1] if named else "example.yaml", text))
        else:
            path = write(named[1] if named else "example.py", text)
            if not named:
                python([path])


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", PAGES[page].read_text(encoding="utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_key_option_and_check_is_in_the_manual():
    manual = "".join(path.read_text(encoding="utf-8") for path in PAGES.values())
    schema = json_schema()
    keys = [key for section in (schema, *schema["$defs"].values()) for key in section["properties"]]
    assert [
        word for word in (*keys, *CHECKS, *Options.__struct_fields__) if not re.search(rf"[`.]{word}`", manual)
    ] == []


def test_the_example_adapter_is_short():
    [adapter] = [text for _, text in blocks("adapters.md") if text.startswith("# my_adapter.py")]
    assert len(adapter.splitlines()) < 60


def test_the_nightly_job_holds_every_row_of_the_matrix_to_the_manual():
    table = peer_matrix.documented()
    assert {row for _, row in table} == set(ROWS)
    cells = [{"target": target, "row": row, "outcome": word, "reason": "why"} for (target, row), word in table.items()]
    assert peer_matrix.differences(cells) == []

    cells[0]["outcome"] = "hangs"
    cells.pop()
    assert peer_matrix.differences(cells) == [
        "reference: raise at init: was recovers, is hangs: why",
        "rllib: new metrics: not run",
    ]
