from harness.checks.audit.common import accused
from harness.checks.evidence import first_with_evidence, needs
from harness.history.verdict import Finding, passed
from harness.measures import tolerances
from harness.measures.audit.language.distribution import Distributions, distributions
from harness.measures.audit.learning.same_policy import Gaps, InputScales, SamePolicy, same_policy
from harness.measures.audit.subject import language_model
from harness.system.words import counted


@needs(language_model, distributions)
def _of_a_language_model(_: None, seen: Distributions) -> Finding:
    """With frozen weights, the distribution that learns is the one that drew the tokens."""
    temperature = "" if seen.temperature is None else f", at a temperature of {seen.temperature:.2g}"
    if seen.completions_off:
        where = f"{seen.completions_off} of {counted(len(seen.sines), 'completion')}"
        return accused(
            f"the distribution that learns is not the one that drew the tokens{temperature}",
            compared=f"the gradient at each token with that of its drawing: they part in {where}, "
            f"by up to {max(seen.sines):.2g}",
            so="look for a temperature on one side only, dropout, or positions and masks that differ under padding",
            update=seen.line,
        )
    if seen.ratios_off:
        return accused(
            "the ratio is not 1, though no weight has changed",
            compared=f"{seen.ratios_off:,} of {len(seen.ratios):,} ratios: off by up to {seen.ratios.max():.2g}",
            so="the old log-probabilities are of another distribution; look at their temperature, and at any top-k",
            update=seen.line,
        )
    note = "unlikely tokens are cut off in drawing, as by top-k, and not in the loss" * seen.is_cut_in_drawing_alone
    precision = "" if seen.is_single else ", as far as half precision shows"
    return passed(f"the distribution that learns is the one that drew the tokens{temperature}{precision}", note=note)


@needs(same_policy)
def _in_an_env(seen: SamePolicy | InputScales) -> Finding:
    """With frozen weights, the policy that learns is the one that acted."""
    if isinstance(seen, InputScales):
        return _of_a_replay(seen)
    differing = [gaps for gaps in seen.gaps if gaps.differ]
    if not differing:
        shown = {"ratio": "its ratio is 1", "outputs": "its outputs agree", "chances": "its probabilities agree"}
        return passed(f"the policy that learns is the one that acted: {', '.join(shown[x.kind] for x in seen.gaps)}")
    if seen.by_running_statistics:
        note = "running statistics move between acting and learning, so the two policies differ a little"
        return passed("the policy that learns is the one that acted, but for a running normaliser", note=note)
    if seen.has_a_batch_norm:
        suspects = "a batch norm that is in training mode on either side"
    elif any(gaps.kind == "outputs" and not gaps.differ for gaps in seen.gaps):
        suspects = "a temperature, a mask or a spread on one side only, or an action changed after its log-probability"
    else:
        suspects = "observations scaled on one side only, or dropout"
        suspects = f"the hidden state that a sequence is replayed from, {suspects}" if seen.has_memory else suspects
    return accused(
        "the policy that learns is not the one that acted, though no weight has changed",
        compared="; ".join(map(_described, differing)),
        so=f"the gradient is that of another policy than the one that chose the actions; look for {suspects}",
        update=seen.line,
    )


def _described(gaps: Gaps) -> str:
    samples = f"{gaps.off:,} of {counted(len(gaps.size), 'sample')}"
    if gaps.kind == "ratio":
        return f"the ratio is not 1 in {samples}, and off by up to {gaps.size.max():.2g}"
    if gaps.kind == "chances":
        return f"the loss has probabilities that no action was drawn from, in {samples}"
    return f"the policy's head gives an output that it never gave while acting, in {samples}"


def _of_a_replay(scales: InputScales) -> Finding:
    if scales.factor < tolerances.OTHER_SCALE:
        return passed("the network is given observations of one scale in acting and in learning")
    what = "its largest input" if scales.feature is None else f"the largest size of its input {scales.feature}"
    return accused(
        "the network acts on observations of one scale, and learns from another",
        compared=f"{what}: {scales.acting:.3g} in acting, and {scales.learning:.3g} in learning",
        so="what it learns does not apply where it acts; scale the observations in one place",
        update=scales.line,
    )


learns_as_it_acts = first_with_evidence(_of_a_language_model, _in_an_env)
