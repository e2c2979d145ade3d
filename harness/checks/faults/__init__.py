"""The checks of the `faults` trial: does the target survive a bad env, and still learn?"""
