import time

import psutil

from harness.system.processes import alive


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{condition} did not come true in {seconds} s"
        time.sleep(0.02)
    return value


def gone(pid):
    try:
        return not alive(psutil.Process(pid))
    except psutil.NoSuchProcess:
        return True
