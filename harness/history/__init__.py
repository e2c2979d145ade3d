"""What happened in a run: typed events, read from its journals."""
