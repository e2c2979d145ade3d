"""d3rlpy."""

import numpy as np
from d3rlpy.dataset import BasicTransitionPicker, Episode, TransitionMiniBatch


def exponent_of_the_discount():
    """For a step in the middle of an episode. The losses raise `gamma` to it."""
    steps = np.ones((4, 1), np.float32)
    step = BasicTransitionPicker()(Episode(steps, steps, steps, terminated=True), 1)
    return TransitionMiniBatch.from_transitions([step]).intervals.item()
