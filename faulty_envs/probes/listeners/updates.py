"""Journal each step of an optimizer, and whether it left the weights finite."""

from faulty_envs.probes.taps.learner.updates import install

__all__ = ["install"]
