"""Read what a frozen twin recorded of a language model. `faulty_envs/probes/listeners/completions.py` writes it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.history.recordings import Array, entries


@dataclass(frozen=True)
class Sampler:
    """How one draw's probabilities follow from the logits."""

    temperature: float | None  # None if only one token could be drawn
    misfit: float  # the most that a log-probability differs from what that temperature gives
    is_cut: bool  # unlikely tokens were left out, as by top-k
    is_single: bool  # in precision
    has_a_head: bool  # otherwise the embedding's table was taken for it


@dataclass(frozen=True)
class Draw:
    """One token for each row. `faulty_envs/probes/taps/learner/scores.py` explains scores."""

    given: Array  # at the first step, the prompts; later, the one token that each row was fed
    tokens: Array
    sampler: Sampler | None  # these four are None if no head was found
    scores: Array | None
    uncut_scores: Array | None
    chances: Array | None


@dataclass
class Generation:
    round: int
    draws: list[Draw] = field(default_factory=list)
    #: The number of its first row among the completions that were scored, if the counts allow one.
    first_number: int | None = None

    @property
    def rows(self) -> int:
        return len(self.draws[0].tokens)


@dataclass(frozen=True)
class Pull:
    """The gradient of one call, at each token of one pass."""

    round: int
    call: int
    line: str
    name: str  # of the pass
    draw: tuple[int, int] | None  # the generation and the step, if the pass also drew
    tokens: Array  # rows, and positions
    pulls: Array  # rows, positions, and directions


@dataclass
class TokenRecords:
    generations: list[Generation] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)  # of each completion that was scored
    pulls: list[Pull] = field(default_factory=list)
    ratios: list[Array] = field(default_factory=list)


def read(files: list[bytes]) -> TokenRecords:
    """Those of the process that recorded the most."""
    records = TokenRecords()
    unscored: list[Generation] = []
    first_number = 0  # of the completions that have been scored since they were drawn
    for entry in entries(max(files, key=len, default=b"")):
        kind, arrays = entry.pop("kind"), entry.pop("arrays")
        if kind == "scoring":
            records.checksums += entry["checksums"]
            continue
        if len(records.checksums) > first_number:
            _number(unscored, range(first_number, len(records.checksums)))
            unscored, first_number = [], len(records.checksums)
        if kind == "draw":
            if not entry["step"]:
                records.generations.append(Generation(entry["round"]))
                unscored.append(records.generations[-1])
            records.generations[-1].draws.append(_draw(entry.get("sampler"), arrays))
        elif kind == "pull":
            tokens = arrays["tokens"].astype(int)
            records.pulls.append(Pull(**entry, tokens=tokens, pulls=arrays["pulls"].reshape(*tokens.shape, -1)))
        else:
            records.ratios.append(arrays["ratios"][:, 0])
    _number(unscored, range(first_number, len(records.checksums)))
    return records


def _number(generations: list[Generation], scored: range) -> None:
    """The completions that are scored after some draws are taken to be theirs, in order, if they are as many."""
    if sum(generation.rows for generation in generations) == len(scored):
        number = scored.start
        for generation in generations:
            generation.first_number, number = number, number + generation.rows


def _draw(sampler: dict[str, Any] | None, arrays: dict[str, Array]) -> Draw:
    return Draw(
        given=arrays["given"].astype(int),
        tokens=arrays["tokens"][:, 0].astype(int),
        sampler=Sampler(**sampler) if sampler else None,
        scores=arrays.get("drawn"),
        uncut_scores=arrays.get("uncut"),
        chances=np.ravel(arrays["chances"]) if sampler else None,
    )
