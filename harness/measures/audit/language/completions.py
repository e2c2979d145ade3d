"""The completions that a twin drew, and the gradient that each of their tokens got."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from harness.history.recordings import Array
from harness.history.token_records import Generation, Pull, TokenRecords

Tokens = tuple[int, ...]


class Key(NamedTuple):
    """Equal completions of one prompt cannot be told apart in a loss, so they count as one."""

    round: int
    prompt: Tokens  # with any padding
    tokens: Tokens  # those that were drawn, until the row was fed padding in their place


@dataclass
class Completion:
    key: Key
    generation: Generation
    row: int
    start: int  # the generation's steps that went by while the row was still fed its prompt
    copies: list[tuple[int, int]] = field(default_factory=list)  # the generation and the row of each
    numbers: list[int] = field(default_factory=list)  # of those copies that were scored
    #: By step, summed over all passes. The first token is step 0, so those of the prompt are below that.
    pulls: dict[int, Array] = field(default_factory=dict)
    calls: set[int] = field(default_factory=set)  # for a gradient, that it was a part of
    length: int = 0  # as the loss has it
    is_blurred: bool = False  # a row of the loss could as well be another completion

    @property
    def most_tokens(self) -> int:
        return len(self.generation.draws) - self.start

    @property
    def was_ended(self) -> bool:
        """By the sampler, before the generation's last step."""
        return len(self.key.tokens) < self.most_tokens

    def score(self, step: int, uncut: bool = False) -> Array | None:
        draw = self.generation.draws[self.start + step]
        scores = draw.uncut_scores if uncut else draw.scores
        return None if scores is None else scores[self.row]

    def chance(self, step: int) -> float:
        chances = self.generation.draws[self.start + step].chances
        return 1.0 if chances is None else float(chances[self.row])

    def may_share_its_prompt(self, other: "Completion") -> bool:
        """Two generations may pad a prompt to different widths."""
        own, others = (each.key.prompt[: len(each.key.prompt) - each.start] for each in (self, other))
        width = min(len(own), len(others))
        return self.key.round == other.key.round and own[-width:] == others[-width:]

    def __str__(self) -> str:
        return f"completion {self.row + 1} of generation {self.copies[0][0] + 1}"


class Completions(dict[Key, Completion]):
    def __init__(self, records: TokenRecords) -> None:
        super().__init__()
        self._by_row: dict[tuple[int, int], Completion] = {}
        self._by_prompt: defaultdict[Tokens, list[Completion]] = defaultdict(list)
        #: Rows of the loss that got a gradient, and hold no completion as it was drawn.
        self.foreign_rows = 0
        for index, generation in enumerate(records.generations):
            for row in range(generation.rows):
                self._add(index, generation, row)
        for pull in records.pulls:
            if pull.draw:
                self._share_out_a_draws(pull, records.generations[pull.draw[0]].rows)
            else:
                for tokens, pulls in zip(pull.tokens, pull.pulls, strict=True):
                    self._share_out(pull, tuple(tokens.tolist()), pulls)

    def _add(self, index: int, generation: Generation, row: int) -> None:
        draws = generation.draws
        drawn, fed = [int(draw.tokens[row]) for draw in draws], [int(draw.given[row, 0]) for draw in draws[1:]]
        start, end = _drawn_stretch(drawn, fed)
        key = Key(generation.round, (*draws[0].given[row].tolist(), *fed[:start]), tuple(drawn[start:end]))
        if key not in self:
            self[key] = Completion(key, generation, row, start, length=len(key.tokens))
            self._by_prompt[_without_padding(key.prompt)].append(self[key])
        completion = self._by_row[index, row] = self[key]
        completion.copies.append((index, row))
        if generation.first_number is not None:
            completion.numbers.append(generation.first_number + row)

    def _share_out_a_draws(self, pull: Pull, rows: int) -> None:
        """The script kept the graph as it drew."""
        assert pull.draw
        index, step = pull.draw
        for row, pulls in enumerate(pull.pulls.reshape(rows, -1, pull.pulls.shape[-1])):
            completion = self._by_row[index, row]
            _take(completion, pull, pulls, first_step=step - completion.start - len(pulls) + 1)

    def _share_out(self, pull: Pull, row: Tokens, pulls: Array) -> None:
        """A row may hold several completions, packed one after the other."""
        found = _best_apart(list(self._matches(row, pull.round)))
        self.foreign_rows += not found and bool(pulls.any())
        start = 0
        for index, match in enumerate(found):
            # The state at one position predicts the token at the next.
            end = len(row) if index == len(found) - 1 else match.offset + match.length - 1
            _take(match.completion, pull, pulls[start:end], first_step=start + 1 - match.offset)
            if match.offset + match.length < len(row) and not match.completion.was_ended:
                match.completion.length = match.length
            start = end

    def _matches(self, row: Tokens, latest_round: int) -> Iterator["_Match"]:
        for prompt, completions in self._by_prompt.items():
            for offset in _ends_of(prompt, row):
                for completion in completions:
                    length = _length_in(row[offset:], completion.key.tokens)
                    if length and completion.key.round <= latest_round:
                        yield _Match(completion, offset, length, _length_behind(row[:offset], completion.key.prompt))


class _Match(NamedTuple):
    completion: Completion
    offset: int  # of its first token in the row
    length: int  # of its tokens that the row has
    of_the_prompt: int  # the same, going back

    @property
    def fit(self) -> tuple[int, int]:
        """Of two that fit alike, the later round's is the likelier."""
        return self.length + self.of_the_prompt, self.completion.key.round

    def overlaps(self, other: "_Match") -> bool:
        starts = (match.offset - match.of_the_prompt for match in (self, other))
        return max(starts) < min(match.offset + match.length for match in (self, other))


def _drawn_stretch(drawn: list[int], fed: list[int]) -> tuple[int, int]:
    """The steps whose tokens were fed back: after any that gave way to the prompt, and before the padding."""
    replaced = [step for step, token in enumerate(fed) if token != drawn[step]]
    by_padding = [step for step in replaced if len(set(fed[step:])) == 1]
    by_the_prompt = replaced[: len(replaced) - len(by_padding)]
    return max(by_the_prompt, default=-1) + 1, min(by_padding, default=len(drawn))


def _without_padding(prompt: Tokens) -> Tokens:
    """A loss may pad it otherwise. Any run of one token at its start is taken for padding."""
    start = next((index for index, token in enumerate(prompt) if token != prompt[0]), len(prompt) - 1)
    return prompt[start:]


def _ends_of(prompt: Tokens, row: Tokens) -> Iterator[int]:
    """The row may have lost the prompt's beginning."""
    for end in range(1, len(row)):
        if row[end - 1] == prompt[-1] and row[max(end - len(prompt), 0) : end] == prompt[-end:]:
            yield end


def _length_in(rest: Tokens, tokens: Tokens) -> int:
    """0 unless the rest of a row has them all, or all but the last, or some and then only padding."""
    length = _common_length(rest, tokens)
    return length if length >= len(tokens) - 1 or len(set(rest[length:])) <= 1 else 0


def _length_behind(start: Tokens, prompt: Tokens) -> int:
    return _common_length(start[::-1], prompt[::-1])


def _common_length(one: Tokens, other: Tokens) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (own, others) in pairs if own != others), min(len(one), len(other)))


def _best_apart(matches: list[_Match]) -> list[_Match]:
    """From left to right. Those that fit equally well are marked."""
    chosen: list[_Match] = []
    for match in sorted(matches, key=lambda match: match.fit, reverse=True):
        rival = next((other for other in chosen if other.overlaps(match)), None)
        if rival is None and (not chosen or match.length >= len(match.completion.key.tokens) > 1):
            chosen.append(match)
        elif rival and rival.fit == match.fit:
            rival.completion.is_blurred = match.completion.is_blurred = True
    return sorted(chosen, key=lambda match: match.offset)


def _take(completion: Completion, pull: Pull, pulls: Array, first_step: int) -> None:
    completion.calls.add(pull.call)
    for index in np.flatnonzero(pulls.any(1)).tolist():
        step = first_step + index
        completion.pulls[step] = completion.pulls.get(step, 0.0) + pulls[index].astype(float)


def change(before: Completion, after: Completion | None) -> dict[int, Array]:
    """By step, where there is any. A twin may have left the completion out of its loss."""
    later = after.pulls if after else {}
    changes = {step: later.get(step, 0.0) - before.pulls.get(step, 0.0) for step in before.pulls.keys() | later.keys()}
    return {step: np.asarray(moved) for step, moved in sorted(changes.items()) if np.any(moved)}
