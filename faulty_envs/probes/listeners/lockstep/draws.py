"""Drawn tokens in lockstep. Among thousands of draws, rounding alone would tip one, and so change a whole completion.

A follower takes the leader's token only if it drew with the same random numbers, and gave that token nearly the same
chance. Any other difference stays, and shows in the gradient.
"""

from __future__ import annotations

from itertools import count

from faulty_envs.probes import records
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.lockstep import trace
from faulty_envs.probes.taps.learner import chances, tokens
from faulty_envs.probes.taps.learner.draws import TorchGenerators


class Draws:
    def __init__(self, followed: str | None) -> None:
        self._trace = trace.Trace(followed, trace.DRAWS) if followed else None
        self._turns = count()

    def lead(self, draw: tokens.Draw) -> None:
        own = draw.tokens.tolist()
        entry = {"tokens": own, "chances": chances.of(draw.weights, own), "generators": _generators()}
        trace.write(trace.DRAWS, 0, 0.0, entry)

    def follow(self, draw: tokens.Draw) -> None:
        assert self._trace
        turn, own = next(self._turns), draw.tokens.tolist()
        stream = next((each for each in self._trace.streams if each.process == records.process_number()), None)
        if stream is None or turn >= len(stream) or (leaders := stream[turn])["tokens"] == own:
            return
        fits = len(leaders["tokens"]) == len(own) and max(leaders["tokens"]) < draw.weights.shape[1]
        if not fits or leaders["generators"] != _generators():
            return
        share = tolerances.SAME_CHANCE if draw.of.is_in_single_precision else tolerances.SAME_CHANCE_IN_HALF_PRECISION
        pairs = zip(chances.of(draw.weights, leaders["tokens"]), leaders["chances"])
        are_near = [abs(new - old) <= share * old for new, old in pairs]
        draw.replace([old if is_near else new for new, old, is_near in zip(own, leaders["tokens"], are_near)])


def _generators() -> int:
    generators = TorchGenerators()
    return generators.digest(generators.get())
