"""The one patch on the script's learner, and the only code that knows torch."""
