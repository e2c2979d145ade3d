"""Where a raised reward's credit goes. In each round, one completion goes from its group's worst to the best."""

from dataclasses import dataclass

import numpy as np

from faulty_envs.probes.listeners.tape.rewards import reward_for
from harness.history.audit_events import WeightMoved
from harness.history.model import History
from harness.measures import Unmeasurable, measure, tolerances
from harness.measures.audit.language.changes import Changed, changes_in, policy_gradients
from harness.measures.audit.language.completions import Completion
from harness.measures.audit.language.twins import Frozen, LanguageTwins, language_twins


@dataclass(frozen=True)
class Share:
    """How much more the update favours a completion. A loss may weigh it by its length, or not."""

    completion: Completion
    in_all: float
    by_token: float
    has_moved: bool  # at all


@dataclass(frozen=True)
class Credit:
    """In one round."""

    own: Share  # of the completion whose reward was raised
    others: list[Share]
    line: str

    @property
    def moved_most(self) -> Share:
        """Its own, if that is so by either way of weighing."""
        shares = [self.own, *self.others]
        in_all, by_token = max(shares, key=lambda x: abs(x.in_all)), max(shares, key=lambda x: abs(x.by_token))
        by_sum = abs(self.own.in_all) >= tolerances.MOVED_MOST * abs(in_all.in_all)
        by_mean = abs(self.own.by_token) >= tolerances.MOVED_MOST * abs(by_token.by_token)
        return self.own if by_sum or by_mean else in_all

    @property
    def is_misplaced(self) -> bool:
        return self.moved_most is not self.own


@measure
def raising_twin(history: History) -> tuple[list[Completion], Frozen]:
    """The completions whose rewards it raises, and the twin."""
    twins, changes = language_twins(history), policy_gradients(history)
    rounds = sorted({each.completion.key.round for each in changes})
    chosen = (_choose(history, [x.completion for x in changes if x.completion.key.round == n]) for n in rounds)
    if not (raised := [completion for completion in chosen if completion]):
        raise Unmeasurable(_why_none_is_chosen(twins))
    return raised, twins.vary("raised", {"raised": [completion.numbers[0] for completion in raised]})


def _choose(history: History, completions: list[Completion]) -> Completion | None:
    """The worst of some group, and not the first of all, which most wrong layouts leave in its place."""
    single = [each for each in completions if len(each.copies) == len(each.numbers) == 1]
    later = [each for each in single if each.row] or single
    return min(later, key=lambda each: reward_for(history.scenario.seed, each.numbers[0]), default=None)


def _why_none_is_chosen(twins: LanguageTwins) -> str:
    records = twins.base.twin.tokens
    if any(completion.numbers for completion in twins.base.completions.values()):
        return "every completion has an equal one in its group; raise the temperature"
    drawn = sum(generation.rows for generation in records.generations)
    return f"rewards cannot be paired with completions: {drawn:,} were drawn, and {len(records.checksums):,} scored"


@measure
def credits(history: History) -> list[Credit]:
    twins, (raised, twin) = language_twins(history), raising_twin(history)
    changes, sign = changes_in(twins, twin), _way_of_descent(history)
    found = []
    for completion in raised:
        shares = [_share(each, sign) for each in changes if each.completion.key.round == completion.key.round]
        own = next((share for share in shares if share.completion is completion), None)
        if own and any(share.in_all for share in shares):
            found.append(Credit(own, [share for share in shares if share is not own], twins.base.line))
    if not found:
        raise Unmeasurable("no single reward changed the update, as where another reward outweighs it")
    return _with_the_order_of_scoring(twins, found)


def _way_of_descent(history: History) -> int:
    """-1, unless the script climbs its objective."""
    moves = language_twins(history).live.history.of(WeightMoved)
    cosines = [move.cosine for move in moves if abs(move.cosine or 0) > tolerances.COSINE_OF_A_DIRECTION]
    return 1 if cosines and all(cosine and cosine > 0 for cosine in cosines) else -1


def _share(changed: Changed, sign: int) -> Share:
    completion = changed.completion
    scores = {step: completion.score(step) for step in range(completion.length) if step in changed.by_step}
    along = sum(float(changed.by_step[step] @ score) for step, score in scores.items() if score is not None)
    size = sum(float(score @ score) for score in scores.values() if score is not None)
    by_token = sign * along / size / len(completion.copies) if size and not completion.is_blurred else 0.0
    return Share(completion, by_token * len(scores), by_token, bool(changed.by_step))


def _with_the_order_of_scoring(twins: LanguageTwins, found: list[Credit]) -> list[Credit]:
    """Completions were taken to be scored in the order of their rows. Before that accuses anyone, it is tested."""
    wrong = next((credit for credit in found if credit.is_misplaced or credit.own.in_all <= 0), None)
    if wrong is None or _is_scored_as(twins, wrong.own.completion, wrong.own.completion.numbers[0]):
        return found
    favoured = [max([credit.own, *credit.others], key=lambda share: share.in_all) for credit in found]
    if _is_scored_as(twins, favoured[found.index(wrong)].completion, wrong.own.completion.numbers[0]):
        return [
            Credit(own, [share for share in (credit.own, *credit.others) if share is not own], credit.line)
            for credit, own in zip(found, favoured, strict=True)
        ]
    raise Unmeasurable("the completions are not scored in the order of their rows, so a reward's own is not known")


def _is_scored_as(twins: LanguageTwins, completion: Completion, number: int) -> bool:
    """Whether another first token for it changes what the reward function is given under that number."""
    records = twins.base.twin.tokens
    generation, row = completion.copies[0]
    draws = [[draw.tokens.tolist() for draw in each.draws] for each in records.generations]
    goes_on = {token for each in twins.base.completions.values() for token in each.key.tokens[:-1]}
    first_tokens = draws[generation][completion.start]
    first_tokens[row] = max(goes_on - {first_tokens[row]}, default=first_tokens[row])
    marked = twins.vary(f"marked-{generation}-{row}", draws=draws).twin.tokens.checksums
    differing = np.flatnonzero([new != old for new, old in zip(marked, records.checksums, strict=False)])
    return differing.tolist() == [number]
