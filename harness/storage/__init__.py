"""Atomic writes, checkpoints and result logs, and the checks for other people's."""
