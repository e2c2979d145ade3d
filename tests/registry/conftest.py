import importlib
import sys
import textwrap

import pytest


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Writes a module that only this test can import."""
    names = []
    monkeypatch.syspath_prepend(tmp_path)

    def write(name, source):
        names.append(name)
        path = tmp_path / f"{name}.py"
        path.write_text(textwrap.dedent(source))
        importlib.invalidate_caches()
        return path

    yield write
    for name in names:
        sys.modules.pop(name, None)
