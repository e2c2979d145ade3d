from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.acting.exploration import Exploration, exploration
from harness.system.words import counted


@needs(exploration)
def exploration_independent(seen: Exploration) -> Finding:
    """The noise of exploration is drawn for each env, and for each dimension of an action."""
    when = "in which no policy ran" if seen.in_warm_up else "with the policy's outputs held constant"
    if seen.envs_agree:
        return accused(
            f"all {seen.envs} envs explore with the very same noise",
            watched=f"{counted(seen.steps, 'step')} {when}; in each, all envs got one action",
            so="the envs try the same things at the same time; draw the noise in the shape of the whole batch",
        )
    if seen.dimensions_agree:
        return accused(
            "two dimensions of the action explore with the very same noise",
            watched="the actions with the policy's outputs held constant; the two rose and fell together",
            so="only one diagonal of the actions is tried; draw the noise in the shape of the action",
        )
    shown = {f"its {seen.envs} envs": seen.envs_agree, f"{seen.dimensions} dimensions": seen.dimensions_agree}
    apart = [name for name, agree in shown.items() if agree is False]
    return passed(f"{' and '.join(apart)} explore with noise of their own")
