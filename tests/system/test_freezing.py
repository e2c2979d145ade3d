import subprocess
import sys
import time

import psutil
import pytest

from harness.system.freezing import frozen
from tests.waiting import wait_until

# Nearly all of its time is spent within system calls, and not by its first thread.
WRITER = """
import sys, threading
def write():
    data = bytes(2**25)
    while True:
        with open(sys.argv[1], "wb", buffering=0) as file:
            file.write(data)
threading.Thread(target=write).start()
"""


@pytest.fixture
def start_writer(tmp_path):
    started = []

    def start(name):
        path = tmp_path / name
        # On Windows, a virtual environment's python.exe only starts the real one.
        started.append(psutil.Popen([sys._base_executable, "-c", WRITER, path], stdin=subprocess.DEVNULL))
        wait_until(path.exists)
        return started[-1], path

    yield start
    for process in started:
        process.kill()
        process.wait()


def version(path):
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def test_a_write_that_is_under_way_ends_before_we_look(start_writer):
    writer, path = start_writer("file")
    for _ in range(5):
        with frozen(lambda: [writer]):
            at_first = version(path)
            time.sleep(0.05)
            assert version(path) == at_first
        wait_until(lambda before=at_first: version(path) != before)


def test_a_process_that_starts_meanwhile_is_held_too(start_writer):
    (first, _), (late, path) = start_writer("first"), start_writer("late")
    looks = iter([[first]])
    with frozen(lambda: next(looks, [first, late])):
        at_first = version(path)
        time.sleep(0.1)
        assert version(path) == at_first
