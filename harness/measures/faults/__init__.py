"""The measures of `trial: faults`.

A measure that asks for a twin which is not there makes the trial run it. A twin costs the user a whole run, so each
measure asks for one only where the verdict still depends on it.
"""
