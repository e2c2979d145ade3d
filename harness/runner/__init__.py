"""Start a target in its own process tree, enforce deadlines and clean up; replay, shrink, explore and sweep."""
