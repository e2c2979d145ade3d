"""The suites that ship with rl-harness."""
