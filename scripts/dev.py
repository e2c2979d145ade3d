"""Make `.venv` from the pinned constraints, once, and run a command in it: `python scripts/dev.py pytest`.

It needs only the standard library. On Linux, PyPI's torch comes with gigabytes of CUDA libraries; point pip at a CPU
build (PIP_FIND_LINKS or PIP_EXTRA_INDEX_URL) to do without them.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def set_up() -> None:
    inputs = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted, stamp = hashlib.sha256(inputs + os.fsencode(ROOT)).hexdigest(), VENV / "installed.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not (3, 10) <= sys.version_info[:2] <= (3, 13):
        sys.exit(f"the pinned packages are for Python 3.10 to 3.13, and this is {sys.version.split()[0]}")
    print(f"setting up {VENV}", file=sys.stderr)
    if not shutil.which("pip", path=str(BIN)):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    python = str(BIN / "python")
    install = [python, "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt", "--editable", ".[dev]"]
    if subprocess.call(install, cwd=ROOT):
        sys.exit("the installation failed; mend what pip reported, and run this again")
    # Each run starts new interpreters, which must not compile the harness anew where Python may not cache it.
    subprocess.call([python, "-m", "compileall", "-q", "harness", "faulty_envs", "pytest_rl_harness"], cwd=ROOT)
    stamp.write_text(wanted)


def main(words: "list[str]") -> int:
    set_up()
    if not words:
        return 0
    path = os.pathsep.join([str(BIN), os.environ.get("PATH", "")])
    if not (program := shutil.which(words[0], path=path)):
        sys.exit(f"{words[0]}: no such command")
    environment = {**os.environ, "PATH": path, "VIRTUAL_ENV": str(VENV)}
    if os.name != "nt":
        os.execve(program, words, environment)
    return subprocess.call([program, *words[1:]], env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
