"""The measures of a comparison. `comparison.py` leads to the others."""
