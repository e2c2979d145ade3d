import os
import sys

import pytest

from harness.system.launch import Launch
from harness.system.tree import run_to_end
from tests.waiting import gone

LEAVES_A_CHILD = """
import subprocess, sys
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"]).pid)
sys.exit(7)
"""


def launch_python(tmp_path, code):
    return Launch(str(tmp_path / "output"), dict(os.environ), (sys.executable, "-c", code))


def test_the_exit_code_is_given_and_no_child_is_left(tmp_path):
    assert run_to_end(launch_python(tmp_path, LEAVES_A_CHILD), 60) == 7
    assert gone(int((tmp_path / "output").read_text()))


def test_a_program_that_outlasts_its_time_has_no_exit_code(tmp_path):
    assert run_to_end(launch_python(tmp_path, "import time; time.sleep(300)"), 0.3) is None


@pytest.mark.skipif(sys.platform == "win32", reason="Windows never forks")
@pytest.mark.parametrize("safe", [True, False])
def test_imports_are_kept_warm_only_where_a_fork_survives_them(tmp_path, monkeypatch, safe):
    monkeypatch.setattr("harness.system.posix_tree.FORKS_SAFELY", safe)
    launch = Launch(str(tmp_path / "output"), dict(os.environ), module="tests.system.warmth", imports=("colorsys",))
    assert run_to_end(launch, 60) == 0
    assert (tmp_path / "output").read_text().strip() == ("warm" if safe else "cold")
