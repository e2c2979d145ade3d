import subprocess
import sys
import time


def timed(*words, **options):
    """The seconds that a whole Python process takes, and what it printed."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, **options)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, done.stdout
