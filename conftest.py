import os
from importlib.util import find_spec

import pytest
from hypothesis import settings

pytest_plugins = ["pytester"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for marker, module in (("needs_torch", "torch"), ("ray", "ray")):
        if not find_spec(module):
            for item in items:
                if item.get_closest_marker(marker):
                    item.add_marker(pytest.mark.skip(reason=f"{module} is not installed"))


@pytest.fixture(autouse=True)
def _no_job_summary(monkeypatch):
    """Runs that fail on purpose do not belong in the summary of the job that tests the harness."""
    if "GITHUB_STEP_SUMMARY" in os.environ:
        monkeypatch.delenv("GITHUB_STEP_SUMMARY")
