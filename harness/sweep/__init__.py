"""Scenarios over many seeds: rates with intervals, and regressions against a baseline."""
