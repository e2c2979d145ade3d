"""The checks of a comparison. Each answers one form of the question, and does not apply to the others."""

from harness.checks.evidence import ImportedOnUse

CHECKS = ImportedOnUse(__name__, ("updates_as_expected", "run_repeats", "options_take_effect"))
