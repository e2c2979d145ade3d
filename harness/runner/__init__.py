"""One run: its processes, deadlines and course."""
