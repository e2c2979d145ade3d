"""The pytest plugin."""

import pytest

MARKERS = {
    "atomic_save": "savers that are killed, starved of disk or blocked",
    "result_logs": "result logs through kills and resumes",
    "resume": "checkpoints and resuming",
    "registry": "registries and their stores",
    "ray": "starts Ray",
    "needs_torch": "needs torch",
    "nightly": "too slow for every commit",
}


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
