"""Scenarios as pytest tests. Where the harness is not installed, `pytest -p harness.plugin` loads the hooks."""

from pytest_rl_harness.hooks import *  # noqa: F403
