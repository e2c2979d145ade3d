import io
import os
import stat
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.storage import atomic
from harness.storage.atomic import atomic_folder, atomic_write, retry_while_held
from harness.storage.held import hold_file

pytestmark = pytest.mark.atomic_save
posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes and links")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "state").write_bytes(b"old")
    return tmp_path / "state"


def write(path, data=b"new", **options):
    with atomic_write(path, **options) as file:
        file.write(data)


def test_old_stays_until_the_block_ends(path):
    with atomic_write(path, "w", newline="\r\n") as file:
        file.write("é\n")
        file.flush()
        assert path.read_bytes() == b"old"
    assert path.read_bytes() == "é\r\n".encode()
    assert os.listdir(path.parent) == ["state"]


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_leaves_old_and_no_temporary_file(path, error):
    with pytest.raises(error), atomic_write(path):
        raise error
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", ["state"])


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.lists(st.binary(), max_size=3), st.sampled_from(["ends", "raises", "held"])), max_size=5))
def test_the_file_is_always_the_last_write_that_returned(tmp_path_factory, writes):
    path = tmp_path_factory.mktemp("writes") / "state"
    path.write_bytes(expected := b"old")
    for chunks, fate in writes:
        with ExitStack() as outer:
            if fate == "held":
                outer.enter_context(hold_file(path))
            if fate != "ends":
                outer.enter_context(pytest.raises(PermissionError if fate == "held" else KeyError))
            with atomic_write(path, patience=0) as file:
                file.writelines(chunks)
                if fate == "raises":
                    raise KeyError
            expected = b"".join(chunks)
        assert (path.read_bytes(), os.listdir(path.parent)) == (expected, ["state"])


def test_a_wrapper_may_close_the_file(path):
    with atomic_write(path) as file, io.TextIOWrapper(file) as text:
        text.write("new")
    assert path.read_bytes() == b"new"


def test_giving_up_names_the_path_and_the_cause(path):
    with hold_file(path), pytest.raises(PermissionError, match=r"WinError 5.*virus scanner") as refusal:
        write(path, patience=0.05)
    assert str(path.resolve()) in str(refusal.value)
    assert (path.read_bytes(), os.listdir(path.parent)) == (b"old", ["state"])


def test_it_backs_off_for_ten_seconds(path, monkeypatch):
    pauses = []
    monkeypatch.setattr(atomic, "time", SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append))
    with hold_file(path), pytest.raises(PermissionError, match="after 10 s"):
        write(path)
    assert sum(pauses) == pytest.approx(10)
    assert pauses[0] < pauses[1] < pauses[2] < max(pauses) <= 0.5


def test_a_scanner_on_the_temporary_file_is_outwaited(path):
    writing = atomic_write(path)
    file = writing.__enter__()
    file.write(b"new")
    with hold_file(file.name, seconds=0.2):
        writing.__exit__(None, None, None)
    assert path.read_bytes() == b"new"


@pytest.mark.parametrize(("code", "calls"), [(5, 3), (32, 3), (33, 3), (112, 1), (None, 1)])
def test_only_a_hold_is_retried(path, code, calls):
    errors = [PermissionError(), PermissionError(), KeyError()]
    errors[0].winerror = errors[1].winerror = code

    def action():
        raise errors.pop(0)

    with pytest.raises((PermissionError, KeyError)):
        retry_while_held(action, path)
    assert 3 - len(errors) == calls


@pytest.mark.parametrize("mode", ["a", "r", "r+b", "x", ""])
def test_modes_that_do_not_replace_are_refused(path, mode):
    with pytest.raises(ValueError, match="mode"):
        write(path, mode=mode)


def test_bad_targets_are_named(tmp_path):
    with pytest.raises(FileNotFoundError) as missing:
        write(tmp_path / "nowhere" / "state")
    assert os.path.basename(missing.value.filename) == "state"
    with pytest.raises(IsADirectoryError):
        write(tmp_path)


@posix
@pytest.mark.parametrize("name", ["x" * 255, "🙂" * 63], ids=["ascii", "emoji"])
def test_the_longest_names_fit(tmp_path, name):
    write(tmp_path / name)
    assert os.listdir(tmp_path) == [name]


@posix
@pytest.mark.parametrize("mode", [0o600, 0o444, 0o775])
def test_permissions_are_kept(path, mode):
    path.chmod(mode)
    with atomic_write(path) as file:
        assert not os.stat(file.name).st_mode & 0o077 & ~mode
    assert stat.S_IMODE(path.stat().st_mode) == mode


@posix
def test_a_new_file_follows_the_umask(tmp_path):
    usual = os.umask(0o027)
    try:
        write(tmp_path / "fresh")
    finally:
        os.umask(usual)
    assert stat.S_IMODE((tmp_path / "fresh").stat().st_mode) == 0o640


@posix
def test_a_symlink_stays_a_link(path):
    link = path.with_name("latest")
    link.symlink_to(path.name)
    write(link)
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")


def test_threads_do_not_mix(path):
    values = [bytes([n]) * 50_000 for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: write(path, value), values, timeout=60))
    assert path.read_bytes() in values
    assert os.listdir(path.parent) == ["state"]


def test_a_folder_appears_whole_or_not_at_all(tmp_path):
    def fill(fail):
        with atomic_folder(tmp_path / "out") as folder:
            (folder / "inner").mkdir()
            (folder / "inner" / "a").write_text("a")
            assert not (tmp_path / "out").exists()
            if fail:
                raise KeyError

    with pytest.raises(KeyError):
        fill(fail=True)
    assert os.listdir(tmp_path) == []
    fill(fail=False)
    assert (tmp_path / "out" / "inner" / "a").read_text() == "a"
    with pytest.raises(FileExistsError, match="new name"):
        fill(fail=False)


@posix
def test_tofile_cannot_overlook_a_full_disk(path):
    script = """if True:
        import resource, signal, sys, numpy, pytest
        from harness.storage.atomic import atomic_write

        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for count, limit in (10, 0), (10, 40), (5000, 39999):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
            with pytest.raises(OSError, match="cut short|requested"), atomic_write(sys.argv[1]) as file:
                numpy.ones(count).tofile(file)
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
                file.write(b"there is room again, and this would follow a hole")
    """
    subprocess.run([sys.executable, "-B", "-c", script, path], check=True, timeout=100)
    assert path.read_bytes() == b"old"


def test_native_writes_and_seeks_past_the_end_are_no_full_disk(path):
    import numpy as np

    with atomic_write(path) as file:
        file.fileno()
        file.write(b"a")
        file.seek(2)
        file.write(b"b")
        np.full(2, ord("c"), "u1").tofile(file)
        file.seek(6)
        file.write(b"d")
    assert path.read_bytes() == b"a\0bcc\0d"


@pytest.mark.skipif(sys.platform != "linux", reason="Python reads extended attributes only there")
@pytest.mark.parametrize("holder", ["file", "folder"])
def test_the_new_file_has_the_old_ones_acl_and_attributes(path, holder):
    nobody = 2**32 - 1  # the owner may write, user 7 may read, and the group and others may not
    entries = (1, 6, nobody), (2, 4, 7), (4, 0, nobody), (16, 4, nobody), (32, 0, nobody)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(path, "user.origin", b"run 3")
        if holder == "file":
            os.setxattr(path, "system.posix_acl_access", acl)
        else:
            os.setxattr(path.parent, "system.posix_acl_default", acl)
    except OSError:
        pytest.skip("this file system has none")
    before = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    write(path)
    assert {name: os.getxattr(path, name) for name in os.listxattr(path)} == before
