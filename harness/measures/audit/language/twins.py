"""The twins of a language model. The frozen ones draw the same tokens, and differ in the rewards that these get."""

from functools import cached_property
from typing import Any

from harness.history import events as ev
from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.file_events import WriteStopped
from harness.history.model import History
from harness.history.token_records import Sampler
from harness.measures import Unmeasurable, measure, tolerances
from harness.measures.audit.language.completions import Completions
from harness.measures.audit.obstacles import why_it_broke
from harness.measures.audit.subject import language_model
from harness.measures.rewards import why_nothing_was_scored

_SHARE_OF_THE_BUDGET = 1 / 8
#: Settings of the tape. An odd period favours no place in a group of the usual sizes.
SOME_ARE_BEST = {"best_every": 3}


class Frozen:
    """It starts at once."""

    def __init__(self, twin: Twin) -> None:
        self.twin = twin

    @cached_property
    def completions(self) -> Completions:
        return Completions(self.twin.tokens)

    @property
    def rounds(self) -> int:
        """That came to a gradient. A slow twin may make fewer than another."""
        return max((pull.round + 1 for pull in self.twin.tokens.pulls), default=0)

    @property
    def line(self) -> str:
        return self.twin.tokens.pulls[0].line

    @property
    def samplers(self) -> list[Sampler]:
        draws = (draw for generation in self.twin.tokens.generations for draw in generation.draws)
        return [draw.sampler for draw in draws if draw.sampler]


class LanguageTwins:
    def __init__(self, history: History, in_float32: bool) -> None:
        self._history, self._in_float32 = history, in_float32
        self.base, self.reversed = self.vary("base"), self.vary("reversed", {"reversed": True})

    def vary(self, role: str, rewards: dict[str, Any] | None = None, **recorder: Any) -> Frozen:
        """`rewards` are the settings of the tape, and the others those of the `completions` listener."""
        seconds = self._history.scenario.budget.seconds * _SHARE_OF_THE_BUDGET
        settings = {"tape": {"rewards": rewards or {}}, "completions": {"seconds": seconds, **recorder}}
        return Frozen(self._ask(role, settings))

    @property
    def live(self) -> Twin:
        """The one that really learns. A copy of the policy is a reference, so it waits for none to follow."""
        seconds = self._history.scenario.budget.seconds / 10
        weights = {"seconds": seconds, "target_seconds": 0, "targets": [], "is_a_language_model": True}
        return self._ask("live", {"tape": {"rewards": SOME_ARE_BEST}, "weights": weights})

    def _ask(self, role: str, settings: dict[str, Any]) -> Twin:
        if self._in_float32:
            return ask_for_twin(self._history, f"tokens-{role}", settings | {"in_float32": {}})
        return ask_for_twin(self._history, f"own-precision-{role}", settings)

    def rounds_shared_with(self, other: Frozen) -> int:
        """Call this before a difference is trusted. Where rewards steer the draws, only the first rounds are alike."""
        if stopped := _broke_off(other):
            raise stopped
        # A twin may find nothing to learn from, and so go on to the next draws with no gradient.
        own, others = self.base.completions.keys(), other.completions.keys()
        shared = 0
        for number in range(self.base.rounds):
            keys = {key for key in own if key.round == number}
            if not keys or not keys <= others or (number and number >= other.rounds):
                break
            shared += 1
        if not shared:
            raise Unmeasurable(
                "two twins drew different tokens with the same weights, so a difference would prove nothing; "
                "look for a seed from the clock or the system, or for threads that race"
            )
        return shared


@measure
def language_twins(history: History) -> LanguageTwins:
    """In `float32`, unless the script cannot run so."""
    language_model(history)
    twins = LanguageTwins(history, in_float32=True)
    if twins.base.twin.failed:
        twins = LanguageTwins(history, in_float32=False)
    if obstacle := _obstacle(twins.base):
        raise obstacle
    return twins


def _scored(frozen: Frozen) -> str:
    return f"{len(frozen.twin.tokens.checksums):,} completions"


def _broke_off(frozen: Frozen) -> Unmeasurable | None:
    twin = frozen.twin
    reason = why_it_broke(twin, _scored(frozen))
    if not reason and (late := twin.history.last(ev.TimedOut)):
        reason = f"a twin ran out of its {late.seconds:g} s after {_scored(frozen)}; raise budget.seconds"
    return Unmeasurable(reason, *filter(None, [twin.output])) if reason else None


def _obstacle(base: Frozen) -> Unmeasurable | None:
    twin = base.twin
    records = twin.tokens
    for stopped in twin.history.of(WriteStopped):
        return Unmeasurable(str(stopped))
    if broken := _broke_off(base):
        return broken
    if not records.checksums:
        return Unmeasurable(why_nothing_was_scored(twin.history))
    if not records.generations:
        return Unmeasurable(
            "no token was seen to be drawn; that takes a torch.nn.Embedding, and torch.multinomial or a Categorical "
            "in the learner's own process, so turn off a separate engine such as vLLM"
        )
    if not any(sampler.has_a_head or not is_misfit(sampler) for sampler in base.samplers):
        return Unmeasurable("no layer was found whose outputs are the logits that tokens are drawn from")
    if not records.pulls:
        how = "was stopped" if twin.history.of(ev.Enough) else "ended"
        return Unmeasurable(f"no gradient reached the model's head: the script {how} after {_scored(base)}")
    if not any(completion.calls for completion in base.completions.values()):
        return Unmeasurable("no row of the loss holds a prompt and then a completion as it was drawn")
    return None


def is_misfit(sampler: Sampler) -> bool:
    """It does more to the logits than divide them and cut some off."""
    return sampler.misfit > (tolerances.MISFIT if sampler.is_single else tolerances.MISFIT_IN_HALF_PRECISION)
