"""A trial is a question and the runs that answer it. Each is a module, whose `conduct` makes those runs."""
