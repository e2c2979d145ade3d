"""A trial is a question and the runs that answer it."""
