from harness.checks.audit.common import accused
from harness.checks.evidence import first_with_evidence, needs
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures.audit.language.credit import Credit, credits
from harness.measures.audit.learning.direction import Direction, direction
from harness.measures.audit.subject import language_model


@needs(language_model, credits)
def _of_a_language_model(_: None, rounds: list[Credit]) -> Finding:
    """When a reward is raised, the update favours the completion that earned it."""
    if any(credit.is_misplaced for credit in rounds):
        return inconclusive("a reward is credited to another completion than its own")
    for credit in rounds:
        if credit.own.in_all < 0:
            return accused(
                "a raised reward makes the update avoid the completion that earned it",
                changed=f"the reward of {credit.own.completion}, upwards",
                so="the policy seeks the lowest reward; look at the sign of its loss, and of the advantage",
                update=credit.line,
            )
    return passed("a raised reward makes the update favour the completion that earned it")


@needs(direction)
def _in_an_env(seen: Direction) -> Finding:
    """When a reward is raised, the update favours the action that earned it."""
    if seen.favours and not seen.value_climbs_its_error:
        return passed("a raised reward makes the update favour the action that earned it")
    if seen.favours:
        what, so = "the value moves away from a raised reward", "it climbs its own error; look at the sign of its loss"
    elif seen.learner == "policy":
        what = "a raised reward makes the update avoid the action that earned it"
        so = "the policy seeks the lowest return; look at the sign of its loss, and of the advantage"
    elif not seen.value_rises:
        what = "a raised reward lowers the value of the action that earned it"
        so = "the policy seeks the lowest return; look at the sign of the reward in the target, and of the loss"
    elif seen.learner == "actor":
        what = "the actor descends its critic: it learns the actions with the lowest value"
        so = "the policy seeks the lowest return; its loss is minus the critic's value"
    else:
        what = "the policy chooses the action with the lowest value"
        so = "it seeks the lowest return; look for an argmin where it acts"
    return accused(what, changed=f"the reward of {seen.changed}, upwards", so=so, update=seen.line)


update_seeks_reward = first_with_evidence(_of_a_language_model, _in_an_env)
