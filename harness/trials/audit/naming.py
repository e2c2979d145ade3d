"""Which row of the tape is each sample that a network was given?

Mostly its values say so. Where the script has changed them, as by a normaliser, or where they cannot differ enough, as
in an image or a Discrete space, twins spell the row out: each negates the observations whose number has one bit set.
"""

from collections import defaultdict

import numpy as np

from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.recording import Array, Call, Rows

UNKNOWN = -1
_FEWEST_KNOWN = 0.3  # of an entry's samples; the rest may be padding
_BLUR = 0.3  # of a negation, by which running statistics may move an input
_CHECK_BITS = 0x15555555

#: By entry and call, the row of each sample.
Names = dict[str, dict[int, Array]]


def name_by_values(bench: Bench) -> Names:
    rows = bench.rows
    marks = np.unique(np.column_stack([rows.marks.ravel(), np.arange(len(rows)).repeat(rows.marks.shape[1])]), axis=0)
    values, first, counts = np.unique(marks[:, 0], return_index=True, return_counts=True)
    owners = np.where((counts == 1) & (values != 0), marks[first, 1], UNKNOWN).astype(int)
    names = {}
    for entry, calls in _calls_by_entry(bench.calls).items():
        inputs = _inputs(bench.calls, entry, calls)
        nearest = np.searchsorted(values, inputs).clip(max=len(values) - 1)
        names[entry] = _by_call(bench, entry, calls, np.where(values[nearest] == inputs, owners[nearest], UNKNOWN))
    return {entry: rows for entry, rows in names.items() if rows}


def name_by_twins(bench: Bench) -> Names:
    rows = bench.rows
    envs = np.unique(rows.env).tolist()
    row_bits, env_bits = int(rows.number.max()).bit_length(), (len(envs) - 1).bit_length()
    masks = [(1 << bit, 0) for bit in range(row_bits)] + [(0, 1 << bit) for bit in range(env_bits)]
    masks.append((_CHECK_BITS, _CHECK_BITS))
    started = [bench.start("negated", odd_envs=envs)]
    for number, (row_mask, env_mask) in enumerate(masks):
        odd_envs = [env for rank, env in enumerate(envs) if (rank & env_mask).bit_count() % 2]
        started.append(bench.start(f"bit-{number}", row_mask=row_mask, odd_envs=odd_envs))
    twins = [calls_of(twin) for twin in started]
    names = {}
    for entry, calls in _calls_by_entry(bench.calls).items():
        calls = [n for n in calls if all(n < len(twin) and twin[n].is_shaped_like(bench.calls[n]) for twin in twins)]
        if calls:
            base = _inputs(bench.calls, entry, calls)
            negated, *spelt = (_inputs(twin, entry, calls) - base for twin in twins)
            names[entry] = _by_call(bench, entry, calls, _decoded(rows, negated, spelt, row_bits))
    return {entry: rows for entry, rows in names.items() if rows}


def _decoded(rows: Rows, negated: Array, spelt: list[Array], row_bits: int) -> Array:
    """The row behind each value. `negated` and `spelt` are the changes of the values in the twins."""
    clear, bits = negated != 0, []
    for change in spelt:
        share = change / np.where(negated == 0, 1, negated)
        bits.append(share > 0.5)
        clear &= np.abs(share - bits[-1]) < _BLUR
    *digits, check = bits
    nothing = np.zeros(negated.shape, np.int64)
    number, rank = (
        sum((digit.astype(np.int64) << place for place, digit in enumerate(part)), nothing)
        for part in (digits[:row_bits], digits[row_bits:])
    )
    clear &= check == sum(digits[:row_bits:2] + digits[row_bits::2], nothing) % 2
    _, starts, counts = np.unique(rows.env, return_index=True, return_counts=True)
    clear &= rank < len(starts)
    rank = rank.clip(max=len(starts) - 1)
    return np.where(clear & (number < counts[rank]), starts[rank] + number, UNKNOWN)


def _by_call(bench: Bench, entry: str, calls: list[int], found: Array) -> dict[int, Array]:
    """`found` has a row for each value. A stack of frames goes by its newest, which always lies in the same columns."""
    found = found[:, (found != UNKNOWN).mean(0) >= _FEWEST_KNOWN] if len(found) else found
    if not found.size:
        return {}
    is_newest = (found == found.max(1, keepdims=True)) & (found != UNKNOWN)
    column = found[:, is_newest.sum(0).argmax()]
    ends = np.cumsum([len(bench.calls[call].arrays[f"input {entry}"]) for call in calls])
    named = {}
    for call, rows in zip(calls, np.split(column, ends[:-1]), strict=True):
        known = rows[rows != UNKNOWN]
        # Where a twin drew other samples, a few values spell a row by chance.
        if len(known) >= _FEWEST_KNOWN * len(rows) and (bench.rows.t[known] <= bench.calls[call].t).all():
            named[call] = rows
    return named


def _calls_by_entry(calls: list[Call]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for number, call in enumerate(calls):
        for entry in call.named("input"):
            found[entry].append(number)
    return found


def _inputs(calls: list[Call], entry: str, numbers: list[int]) -> Array:
    parts = [calls[number].arrays[f"input {entry}"] for number in numbers]
    width = min(part.shape[1] for part in parts)
    return np.concatenate([part[:, :width] for part in parts])
