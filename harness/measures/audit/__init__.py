"""The measures of an audit: a file for each subject. `tapes.py` chooses the twins that they start from."""
