"""Record what a language model draws, what is scored, and how the loss pulls at each token. No weight moves.

A *round* is the draws up to some gradients, with those. Settings:

- `seconds`: no further round is begun this long after the first draw
- `draws`: by generation and step, the tokens to give in place of those that are drawn
- `disturb`: the passes of this name get other embeddings
"""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners import pass_names, tolerances
from faulty_envs.probes.taps.learner import gradients, optimizers, ratios, scores, switches, tokens
from faulty_envs.probes.taps.learner.samples import UNREADABLE
from faulty_envs.probes.taps.rewards import calls


def install(settings: dict[str, Any]) -> None:
    optimizers.make_steps_idle()
    switches.call_every_layer()
    switches.leave_losses_unscaled()
    gradients.asked.subscribe(_discard)
    if not records.rank():
        _Recorder(**settings).subscribe()


def _discard(call: gradients.Backward) -> None:
    call.discarded = True


class _Recorder:
    def __init__(self, seconds: float, draws: list[list[list[int]]] | None = None, disturb: str | None = None) -> None:
        self._seconds, self._draws, self._disturb = seconds, draws or [], disturb
        self._readout: scores.Readout | None = None
        self._name, self._line = "", ""  # of the pass under way
        self._tapped: scores.Tapped | None = None
        self._waiting: list[tuple[scores.Learnable, dict[str, Any]]] = []  # for a gradient
        self._names_told: set[str] = set()
        self._round = self._calls = self._scored = 0
        self._has_learnt = False  # in this round
        self._began = 0.0

    def subscribe(self) -> None:
        tokens.pass_began.subscribe(self._begin_pass)
        tokens.layer_begins.subscribe(self._before_layer)
        tokens.layer_ran.subscribe(self._after_layer)
        tokens.pass_ended.subscribe(self._end_pass)
        tokens.drawn.subscribe(self._see_draw)
        calls.scored.subscribe(self._see_scoring)
        gradients.asked.subscribe(self._see_backward)

    def _begin_pass(self, own: tokens.Pass) -> None:
        self._name, self._line = "", pass_names.lines()
        self._tapped = scores.Tapped(own, self._readout) if self._readout else None

    def _before_layer(self, own: tokens.Pass, call: tokens.Call) -> None:
        self._name = self._name or pass_names.of(call.module)
        if self._tapped:
            self._tapped.before(call)

    def _after_layer(self, own: tokens.Pass, call: tokens.Call) -> None:
        if self._name == self._disturb and call in own.lookups:
            call.output = scores.disturbed(call.output, tolerances.DISTURBANCE)
        if self._tapped:
            self._tapped.after(call)

    def _end_pass(self, own: tokens.Pass) -> None:
        if self._tapped and (learnable := self._tapped.finish()):
            self._waiting.append((learnable, {"name": self._name, "draw": own.draw}))
        if not own.draw and not own.estimates_a_value and self._name not in self._names_told:
            self._names_told.add(self._name)
            journal.write("pass_seen", name=self._name, line=self._line)

    def _see_draw(self, draw: tokens.Draw) -> None:
        self._began = self._began or time.perf_counter()
        if self._has_learnt:
            self._begin_round()
        with suppress(IndexError):
            draw.replace(self._draws[draw.generation][draw.step])
        header = {"kind": "draw", "round": self._round, "generation": draw.generation, "step": draw.step}
        given = draw.given[:, -1:] if draw.step else draw.given
        arrays = {"given": given.float().numpy(), "tokens": draw.tokens[:, None].float().numpy()}
        if found := scores.of_a_draw(draw):
            self._readout = found.readout
            self._tapped = self._tapped or scores.Tapped(draw.of, found.readout).caught_up()
            arrays.update(drawn=found.drawn, uncut=found.uncut, chances=found.chances)
            header["sampler"] = found.sampler
        records.append_arrays(records.TOKENS, header, arrays)

    def _begin_round(self) -> None:
        self._round, self._has_learnt = self._round + 1, False
        del self._waiting[: -tolerances.MOST_PASSES_KEPT]
        is_late = time.perf_counter() - self._began > self._seconds
        if self._round >= tolerances.FROZEN_ROUNDS or self._scored >= tolerances.FROZEN_COMPLETIONS or is_late:
            ending.enough()

    def _see_scoring(self, scoring: calls.Scoring) -> None:
        tokens.end_generation()
        if scoring.is_of_the_heaviest:
            self._scored = scoring.numbers.stop
            records.append_arrays(records.TOKENS, {"kind": "scoring", "checksums": scoring.checksums()}, {})
        if self._scored > tolerances.MOST_COMPLETIONS_WITHOUT_A_GRADIENT and not self._calls:
            ending.enough()

    def _see_backward(self, call: gradients.Backward) -> None:
        tokens.end_pass()
        tokens.end_generation()
        if not self._scored:  # it may begin by learning from given text
            return
        self._calls, self._has_learnt = self._calls + 1, bool(self._began)
        about = {"round": self._round, "call": self._calls, "line": frames.users_line()}
        pulls = scores.pulls(call, [learnable for learnable, _ in self._waiting])
        for (learnable, header), pull in zip(self._waiting, pulls):
            if pull is not None:
                arrays = {"tokens": learnable.tokens, "pulls": pull}
                records.append_arrays(records.TOKENS, {"kind": "pull", **about, **header}, arrays)
        self._waiting = [each for each, pull in zip(self._waiting, pulls) if pull is None]
        with suppress(*UNREADABLE):
            if (ratio := ratios.find(call)) and len(ratio.values):
                records.append_arrays(records.TOKENS, {"kind": "ratio", **about}, {"ratios": ratio.values[:, None]})
        if self._calls >= (tolerances.MOST_RECORDED_CALLS if self._began else tolerances.CALLS_WITHOUT_A_DRAW):
            ending.enough()
