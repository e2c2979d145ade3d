"""Record the audits of cases, for tests that need no live run.

    python -m tests.audit.record dqn-never-stops    # these cases
    python -m tests.audit.record                    # all that are stored, anew

Each becomes one archive in `recorded/`. It has no verdict, so a test has to measure it.
"""

import io
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from harness.history.audit_archive import ARCHIVE, REQUEST
from tests.audit.cases import BROKEN, PEERS, SB3, SOUND, UNCLEAR
from tests.audit.lookalikes import LOOKALIKES
from tests.audit.policies import POLICIES

CASES = SOUND | SB3 | BROKEN | UNCLEAR | PEERS | LOOKALIKES | POLICIES
RECORDED = Path(__file__).with_name("recorded")
SUFFIX = ".tar.xz"
STORED = sorted(path.name.removesuffix(SUFFIX) for path in RECORDED.glob(f"*{SUFFIX}"))
_EVIDENCE = ("run.json", "journal/*.jsonl", "output.txt", REQUEST, ARCHIVE)


def unpack(name, folder, recorded=RECORDED):
    """The run directory of a stored audit."""
    with tarfile.open(recorded / f"{name}{SUFFIX}") as archive:
        for member in archive:
            path = folder / name / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder / name


def store(name, run, private_folders, recorded=RECORDED):
    """Twins are nearly alike, so one archive for all of them is far smaller than their own are."""
    twins = sorted(request.parent for request in run.glob(f"twins/*/{REQUEST}"))
    files = [path for folder in (run, *twins) for pattern in _EVIDENCE for path in sorted(folder.glob(pattern))]
    with tarfile.open(recorded / f"{name}{SUFFIX}", "w:xz") as archive:
        for path in files:
            raw = _uncompressed(path) if path.name == ARCHIVE else _without(private_folders, path.read_bytes())
            member = tarfile.TarInfo(path.relative_to(run).as_posix())
            member.size = len(raw)
            archive.addfile(member, io.BytesIO(raw))


def _uncompressed(path):
    raw = io.BytesIO()
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(raw, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name))
    return raw.getvalue()


def _without(folders, text):
    for folder in sorted(map(str, folders), key=len, reverse=True):
        text = text.replace(folder.encode(), b"/somewhere")
    return text


def record(name):
    with tempfile.TemporaryDirectory() as folder:
        result = CASES[name].audit(Path(folder))
        if surprise := CASES[name].surprise(result):
            sys.exit(f"{name} was not stored, since its verdicts are not the expected ones:\n{surprise}")
        store(name, result.run_dir, [folder, Path.cwd(), sys.prefix, *filter(None, sys.path)])
    print(f"{name}: {(RECORDED / f'{name}{SUFFIX}').stat().st_size:,} bytes")


if __name__ == "__main__":
    for case in sys.argv[1:] or STORED:
        record(case)
