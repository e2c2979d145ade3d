from harness.checks.audit.common import accused
from harness.checks.evidence import first_with_evidence, needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.language.changes import use_of_rewards
from harness.measures.audit.reward_use import RewardUse, reward_use
from harness.measures.audit.subject import language_model
from harness.system.words import counted


@needs(language_model, use_of_rewards)
def _of_a_language_model(_: None, use: RewardUse) -> Finding:
    return _judged(use, "the reward function")


@needs(reward_use)
def _in_an_env(use: RewardUse) -> Finding:
    return _judged(use, "env.step")


def _judged(use: RewardUse, source: str) -> Finding:
    """A changed reward changes the update."""
    if use.differing > 0:
        return passed("a changed reward changes the update")
    return accused(
        "no reward changes the update",
        changed="every reward, in sign and in size",
        reached=f"nothing: after {counted(use.gradients, 'gradient')}, every weight was the same",
        so=f"the reward never enters the loss, or only a part of it that is detached; follow it from {source}",
        update=use.line,
    )


rewards_used = first_with_evidence(_of_a_language_model, _in_an_env)
