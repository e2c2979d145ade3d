"""The manual's path to `hold_file`, for users. Nothing of ours imports it."""

from harness.conformance.held_files import hold_file

__all__ = ["hold_file"]
