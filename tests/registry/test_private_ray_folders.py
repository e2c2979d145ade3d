import subprocess
import sys
from pathlib import Path

from harness.private_ray import private_environment

ABANDON = """
import os
from harness.private_ray import private_environment
with private_environment() as environment:
    print(environment["RAY_TMPDIR"], flush=True)
    os._exit(0)
"""


def test_the_folder_of_a_dead_owner_goes_and_that_of_a_live_one_stays():
    with private_environment() as alive:
        abandoned = Path(subprocess.check_output([sys.executable, "-c", ABANDON], text=True, timeout=100).strip())
        assert abandoned.parent == Path(alive["RAY_TMPDIR"]).parent
        with private_environment():
            assert not abandoned.exists()
            assert Path(alive["RAY_TMPDIR"]).is_dir()
