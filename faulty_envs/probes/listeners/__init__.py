"""What hears the taps. Each module has an `install`, which takes its settings from the run's orders."""
