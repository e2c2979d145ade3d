"""Keep a batch's score, with no loop over its rows and no wait for its device in each step.

A step only leaves copies of its rewards and flags, and a few sums, where they are. Those are read every so often.
"""

from __future__ import annotations

import math
import os
import random
import time
import zlib
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

from faulty_envs import journal, score
from faulty_envs.probes.listeners.faults import finite
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import Interface, Step

#: A killed process takes fewer than this many of the batch's steps with it, uncounted.
READ_EVERY = 32
#: Where more episodes end in that time, a sample of them is journalled.
MOST_EPISODES = 64
_EPISODES_A_CALL = MOST_EPISODES // READ_EVERY


class _Stepped(NamedTuple):
    t: float
    rewards: Any
    ended: Any
    skipped: Any  # the rows that only reset, or None
    action_sums: list[Any]
    observation_sums: list[Any]


class _Reset(NamedTuple):
    t: float
    chosen: Any  # None for all rows


class _Ended(NamedTuple):
    """The episodes that one call ended."""

    t: float
    steps: int  # of all rows, since the batch was made
    rows: Any
    returns: Any
    lengths: Any
    cut: bool
    last: int


class BatchScore:
    def __init__(self, interface: Interface, workers: list[int]) -> None:
        """`workers` are the numbers of the first rows."""
        np = import_module("numpy")
        self.workers, self._rows, self._pid = workers, interface.rows or 1, os.getpid()
        self._returns, self._lengths = np.zeros(self._rows), np.zeros(self._rows, int)
        self._unread: list[_Stepped | _Reset] = []
        self._action_sums: list[Any] = []
        self._steps = self._reported_steps = 0
        score.report_at_the_end(self)

    def __del__(self) -> None:
        self.report()

    def note_actions(self, actions: Any) -> None:
        """Before the step, which may change them."""
        self._action_sums = arrays.sums(actions)

    def note_refusal(self) -> None:
        """The step raised."""
        self.report()
        finite.note(self.workers[0], None, action=[*map(float, self._action_sums)], taken=False)

    def note_corruption(self, outcome: Step) -> None:
        self.report()
        observations, rewards = ([*map(float, arrays.sums(part))] for part in outcome[:2])
        finite.note(self.workers[0], observations, rewards)

    def step(self, outcome: Step, skipped: Any) -> int:
        """Returns how many rows took a step."""
        terminated, truncated = outcome.terminated, outcome.truncated
        ended = arrays.copy_of(terminated) if truncated is None else terminated + truncated  # flags may be floats
        rewards, sums = arrays.copy_of(outcome.rewards), arrays.sums(outcome.observations)
        skipped = None if skipped is None else skipped.copy()
        self._unread.append(_Stepped(time.perf_counter(), rewards, ended, skipped, self._action_sums, sums))
        if len(self._unread) >= READ_EVERY:
            self.report()
        return self._rows if skipped is None else self._rows - int(skipped.sum())

    def reset(self, chosen: Any) -> None:
        self._unread.append(_Reset(time.perf_counter(), None if chosen is None else arrays.copy_of(chosen)))

    def forget(self) -> None:
        """The episodes under way are lost in a crash."""
        self.report()
        self._returns[:], self._lengths[:] = 0.0, 0

    def report(self) -> None:
        unread, self._unread = self._unread, []
        if not unread or self._pid != os.getpid():  # a fork's copy holds steps that its parent reports
            return
        ends = [self._read_step(call) if isinstance(call, _Stepped) else self._read_reset(call) for call in unread]
        self._journal(ends)
        self._count(unread[-1].t, self._steps)

    def _read_step(self, call: _Stepped) -> _Ended:
        rewards = arrays.on_host(call.rewards)
        rewards = rewards if rewards.ndim == 1 else rewards.reshape(self._rows, -1).sum(1)
        ended = arrays.on_host(call.ended)
        ended = ended if ended.ndim == 1 else ended.reshape(self._rows, -1).all(1)
        playing = 1 if call.skipped is None else ~call.skipped
        self._returns += rewards
        self._lengths += playing
        self._steps += self._rows if call.skipped is None else self._rows - int(call.skipped.sum())

        observed, acted = sum(map(float, call.observation_sums)), sum(map(float, call.action_sums))
        if not math.isfinite(observed + acted + (earned := float(rewards.sum()))):
            finite.note(self.workers[0], observed, earned, acted, t=call.t)
        return self._end(call.t, ended.nonzero()[0], cut=False, last=zlib.crc32(ascii(observed).encode()))

    def _read_reset(self, call: _Reset) -> _Ended:
        rows = arrays.indices(call.chosen, self._rows)
        return self._end(call.t, rows[self._lengths[rows] > 0], cut=True, last=0)

    def _end(self, t: float, rows: Any, cut: bool, last: int) -> _Ended:
        ended = _Ended(t, self._steps, rows, self._returns[rows], self._lengths[rows], cut, last)
        self._returns[rows], self._lengths[rows] = 0.0, 0
        return ended

    def _journal(self, ends: list[_Ended]) -> None:
        total = sum(len(ended.rows) for ended in ends)
        sample: Sequence[int] = range(total)
        if total > MOST_EPISODES:  # by chance, since neighbouring rows may differ in kind
            sample = random.Random(self._steps).sample(sample, min(total, _EPISODES_A_CALL * len(ends)))
        before = 0  # episodes that earlier calls ended
        for ended in ends:
            for index in (each - before for each in sample if 0 <= each - before < len(ended.rows)):
                self._count(ended.t, ended.steps)
                row = int(ended.rows[index])
                worker = self.workers[row if row < len(self.workers) else 0]
                earned, length = journal.finite(float(ended.returns[index])), int(ended.lengths[index])
                episode = {"returns": [earned], "length": length, "steps": 0, "cut": ended.cut, "last": ended.last}
                journal.write_past(ended.t, "episode", worker=worker, **episode)
            before += len(ended.rows)

    def _count(self, t: float, steps: int) -> None:
        new, self._reported_steps = steps - self._reported_steps, steps
        if new:
            journal.write_past(t, "counted", worker=self.workers[0], steps=new, rows=self._rows)
