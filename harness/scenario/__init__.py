"""Read and validate scenarios."""

from pytest_rl_harness.files import SUFFIXES, is_run_dir

__all__ = ["SUFFIXES", "is_run_dir"]
