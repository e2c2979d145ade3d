"""The same tests run against real handles on Windows and injected errors elsewhere, so the two must agree."""

import os
import shutil

import pytest

from harness.storage.held import hold_file

pytestmark = pytest.mark.atomic_save


@pytest.mark.parametrize(
    ("action", "code"),
    [
        (lambda held, other: os.replace(other, held), 5),
        (lambda held, other: os.replace(held, other), 32),
        (lambda held, other: held.unlink(), 32),
        (lambda held, other: shutil.rmtree(held.parent), 32),
    ],
    ids=["replace", "move", "delete", "delete-folder"],
)
def test_a_held_file_is_refused_until_it_is_let_go(tmp_path, action, code):
    held, other = tmp_path / "folder" / "held", tmp_path / "other"
    held.parent.mkdir()
    held.write_text("held")
    other.write_text("other")
    with hold_file(held), pytest.raises(PermissionError) as refusal:
        action(held, other)
    assert (refusal.value.winerror, held.read_text()) == (code, "held")
    action(held, other)


def test_writes_and_other_files_are_left_alone(tmp_path):
    (tmp_path / "held").write_text("old")
    with hold_file(tmp_path):
        (tmp_path / "held").write_text("new")
        (tmp_path / "other").touch()
        (tmp_path / "other").unlink()
    assert (tmp_path / "held").read_text() == "new"


def test_a_missing_file_cannot_be_held(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"), hold_file(tmp_path / "absent"):
        pass
