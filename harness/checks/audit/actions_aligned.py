from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.actions import credited_actions
from harness.measures.audit.learning.actions.credited import Credited
from harness.system.words import counted

_INDICES = "look at the indices where you store or read actions"
_WORDS = {
    "the step before": ("a step is credited with the action of the step before", _INDICES),
    "the step after": ("a step is credited with the action of the step after", _INDICES),
    "another env": ("a step is credited with another env's action", "look at how you flatten or reorder the envs"),
    "the policy without its noise": (
        "a step is credited with the policy's own action, where the env got that with noise",
        "store the action that you pass to step()",
    ),
    "no step": (
        "a step is credited with another action than the env got",
        "store the action that you pass to step(), shuffle it with its observation, and draw no new one to learn",
    ),
}


@needs(credited_actions)
def actions_aligned(credited: Credited) -> Finding:
    """The action that a sample credits is the one that the env got at that step."""
    steps = counted(credited.samples, "step")
    if not credited.instead:
        note = "the env at times gets its last action again, as with sticky actions" if credited.env_repeats else ""
        return passed(f"the action that is credited is the one that the env got, in {steps}", note=note)
    what, so = _WORDS[credited.instead]
    return accused(
        what,
        compared=f"the loss with the env, in {steps}" + (f": {credited.wrong} differ" if credited.wrong else ""),
        example=str(credited.example or ""),
        so=f"rewards are put down to actions that did not earn them; {so}",
        update=credited.line,
    )
