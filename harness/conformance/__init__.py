"""Checks for other people's savers, logs and stores."""
