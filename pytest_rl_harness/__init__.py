"""What every pytest run loads once rl-harness is installed.

It stands outside `harness`, and imports it only for a scenario, because a project may have a `harness` of its own.
"""
