"""Break somebody's saver at every point in turn, and see what `load` gives afterwards."""
