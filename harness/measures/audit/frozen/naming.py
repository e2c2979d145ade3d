"""Which row of the tape is each sample that a network was given?

There are three ways to tell, and the cheapest comes first:

1. Its values are the observation's own.
2. The script has changed them, as by a normaliser or a stack of images, but it acted on the very same values. One twin
   records those.
3. Otherwise, as in a Discrete space, a dozen twins spell the row out: each negates the observations whose number has
   one bit set.
"""

from collections import defaultdict

import numpy as np

from faulty_envs.probes.listeners.tape.tape import is_negative
from harness.history.audit_twins import Twin
from harness.history.recordings import Array, Batch, GradientCall, Rows
from harness.measures import tolerances
from harness.measures.audit import correlation
from harness.measures.audit.frozen.base import BaseTwin

UNKNOWN = -1
_CHECK_BITS = 0x15555555

#: By entry and call, the row of each sample.
Names = dict[str, dict[int, Array]]


def name_by_values(twin: Twin) -> Names:
    rows = twin.rows
    marks = rows.marks.ravel()
    values, first_seen = np.unique(marks, return_index=True)
    last_seen = len(marks) - 1 - np.unique(marks[::-1], return_index=True)[1]
    first_row, last_row = first_seen // rows.marks.shape[1], last_seen // rows.marks.shape[1]
    owners = np.where((first_row == last_row) & (values != 0), first_row, UNKNOWN)
    names = {}
    for entry, calls in _calls_by_entry(twin.calls).items():
        inputs = _inputs(twin.calls, entry, calls)
        nearest = np.searchsorted(values, inputs).clip(max=len(values) - 1)
        names[entry] = _by_call(twin, entry, calls, np.where(values[nearest] == inputs, owners[nearest], UNKNOWN))
    return {entry: rows for entry, rows in names.items() if rows}


def name_by_acting(base: BaseTwin) -> Names:
    """Only the entries at which every sample was acted on, but for padding."""
    settings = {"entries": sorted(set(base.entries.values())), "most_acting": len(base.rows.by_env)}
    twin = base.vary("first-inputs", listeners={"first_inputs": settings})
    if len(twin.rows) < len(base.rows) - len(base.rows.by_env) * 2 or not twin.calls:
        return {}
    names = {}
    for entry, calls in _calls_by_entry(base.calls).items():
        owners = _owners(twin.rows, base.rows, [each for each in twin.inputs if each.shape == base.entries.get(entry)])
        inputs = _inputs(base.calls, entry, calls)
        found = np.array([owners.get(sample.tobytes(), UNKNOWN) for sample in inputs], int)
        acted_on = np.array([sample.tobytes() in owners for sample in inputs])
        # A few images have the same stripes by chance, and stay unnamed.
        are_distinct = acted_on.any() and (found[acted_on] != UNKNOWN).mean() >= tolerances.SAMPLES_IN_A_PATTERN
        if are_distinct and (acted_on | ~inputs.any(1)).all():
            names[entry] = _by_call(base.twin, entry, calls, found[:, None])
    return {entry: rows for entry, rows in names.items() if rows}


def _owners(rows: Rows, base_rows: Rows, inputs: list[Batch]) -> dict[bytes, int]:
    """By its bytes, the base's row that each input stands for. Empty if the inputs do not follow their rows' signs.

    A row was acted on by the last call before its env's next row. A call's samples are its envs, in their order.
    """
    times = np.array([each.t for each in inputs])
    followed = np.flatnonzero(rows.env[:-1] == rows.env[1:])
    last_calls = np.searchsorted(times, rows.t[followed + 1]) - 1
    in_time = (last_calls >= 0) & (np.append(times, 0)[last_calls] > rows.t[followed])
    by_call = defaultdict(list)
    for row, call in zip(followed[in_time].tolist(), last_calls[in_time].tolist(), strict=True):
        by_call[call].append(row)
    whole = {call: own for call, own in by_call.items() if len(own) == len(inputs[call].rows)}
    if not whole:
        return {}
    acted, seen = np.concatenate(list(whole.values())), np.concatenate([inputs[call].rows for call in whole])
    places = list(zip(rows.env[acted].tolist(), rows.number[acted].tolist(), strict=True))
    signs = np.array([[is_negative(*place)] for place in places])
    if np.abs(correlation.correlations(seen, signs)).max() < tolerances.FOLLOWS_THE_SIGN:
        return {}
    owners: dict[bytes, int] = {}
    for (env, number), sample in zip(places, seen, strict=True):
        own = base_rows.by_env.get(env, slice(0, 0))
        is_unique = sample.tobytes() not in owners and own.start + number < own.stop
        owners[sample.tobytes()] = own.start + number if is_unique else UNKNOWN
    return owners


def name_by_twins(base: BaseTwin) -> Names:
    rows = base.rows
    envs = np.unique(rows.env).tolist()
    row_bits, env_bits = int(rows.number.max()).bit_length(), (len(envs) - 1).bit_length()
    masks = [(1 << bit, 0) for bit in range(row_bits)] + [(0, 1 << bit) for bit in range(env_bits)]
    masks.append((_CHECK_BITS, _CHECK_BITS))
    started = [base.vary("negated", odd_envs=envs)]
    for number, (row_mask, env_mask) in enumerate(masks):
        odd_envs = [env for rank, env in enumerate(envs) if (rank & env_mask).bit_count() % 2]
        started.append(base.vary(f"bit-{number}", row_mask=row_mask, odd_envs=odd_envs))
    twins = [twin.calls for twin in started]
    names = {}
    for entry, calls in _calls_by_entry(base.calls).items():
        calls = [n for n in calls if all(n < len(twin) and twin[n].is_shaped_like(base.calls[n]) for twin in twins)]
        if calls:
            unchanged = _inputs(base.calls, entry, calls)
            negated, *spelt = (_inputs(twin, entry, calls) - unchanged for twin in twins)
            names[entry] = _by_call(base.twin, entry, calls, _decoded(rows, negated, spelt, row_bits))
    return {entry: rows for entry, rows in names.items() if rows}


def _decoded(rows: Rows, negated: Array, spelt: list[Array], row_bits: int) -> Array:
    """The row behind each value. `negated` and `spelt` are the changes of the values in the twins."""
    clear, bits = negated != 0, []
    for change in spelt:
        share = change / np.where(negated == 0, 1, negated)
        bits.append(share > 0.5)
        clear &= np.abs(share - bits[-1]) < tolerances.INPUT_BLUR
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


def _by_call(twin: Twin, entry: str, calls: list[int], found: Array) -> dict[int, Array]:
    """`found` has a row for each value. A stack of frames goes by its newest, which always lies in the same columns.

    Samples that are all zeros do not count: short episodes leave a batch of sequences mostly padding.
    """
    counts = [int(twin.calls[call].arrays[f"input {entry}"].any(1).sum()) for call in calls]
    found = found[:, (found != UNKNOWN).sum(0) >= tolerances.NAMED_SAMPLES * max(sum(counts), 1)]
    if not found.size:
        return {}
    is_newest = (found == found.max(1, keepdims=True)) & (found != UNKNOWN)
    column = found[:, is_newest.sum(0).argmax()]
    ends = np.cumsum([len(twin.calls[call].arrays[f"input {entry}"]) for call in calls])[:-1]
    made_up = np.split(_are_made_up(twin.rows, found, column), ends)
    named = {}
    for call, rows, count, are_made_up in zip(calls, np.split(column, ends), counts, made_up, strict=True):
        known = rows[rows != UNKNOWN]
        # Where a twin drew other samples, a few values spell a row by chance.
        were_played = (twin.rows.t[known] <= twin.calls[call].t).all()
        if len(known) >= tolerances.NAMED_SAMPLES * max(count, 1) and were_played:
            named[call] = np.where(are_made_up, UNKNOWN, rows)
    return named


def _are_made_up(rows: Rows, found: Array, newest: Array) -> Array:
    """The samples that are pieced together from several rows though the input is no stack, as with a goal in hindsight.

    A stack holds one row alone only when it is new, so once in an episode.
    """
    is_of_one_row = (found == newest[:, None]).all(1) & (newest != UNKNOWN)
    episodes = rows.episode_id[np.unique(newest[is_of_one_row])]
    may_be_a_stack = len(np.unique(episodes)) == len(episodes)
    is_mixed = ((found != newest[:, None]) & (found != UNKNOWN)).any(1)
    return np.asarray(is_mixed & (not may_be_a_stack))


def _calls_by_entry(calls: list[GradientCall]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for number, call in enumerate(calls):
        for entry in call.named("input"):
            found[entry].append(number)
    return found


def _inputs(calls: list[GradientCall], entry: str, numbers: list[int]) -> Array:
    parts = [calls[number].arrays[f"input {entry}"] for number in numbers]
    width = min(part.shape[1] for part in parts)
    return np.concatenate([part[:, :width] for part in parts])
