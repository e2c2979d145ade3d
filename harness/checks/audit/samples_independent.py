from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures import tolerances
from harness.measures.audit.learning.mixing import Mixing, mixing
from harness.system.words import counted

_WORDS = {
    "square": (
        "the loss broadcasts a column of samples against a row of them",
        "every sample is paired with every other's numbers; give both operands one shape",
    ),
    "softmax": (
        "a softmax runs over the samples of the batch",
        "a sample's probabilities depend on what it is batched with; take it over the actions, with dim=-1",
    ),
    "pooled": (
        "a mean or a maximum over the whole batch enters each sample's output",
        "a sample's output depends on what it is batched with; reduce over the actions alone, with dim=-1",
    ),
}


@needs(mixing)
def samples_independent(seen: Mixing) -> Finding:
    """One sample's term in the loss uses that sample's numbers, and padding has none."""
    for mixture in seen.mixtures:
        what, so = _WORDS[mixture.kind]
        return accused(
            what,
            found=f"an operation of the loss whose result has the shape {mixture.shape}",
            so=so,
            update=mixture.line,
        )
    if seen.padded_with_gradient >= tolerances.FEWEST_PADDED:
        return accused(
            f"padding counts in the loss: {counted(seen.padded_with_gradient, 'sample')} of zeros got a gradient",
            found="inputs that are all zeros, which no observation of the tape is",
            so="the learner trains on steps that never were; mask the padding, or draw only from filled rows",
            update=seen.line,
        )
    padding = f", and {counted(seen.padded, 'padded sample')} got no gradient" if seen.padded else ""
    return passed(f"the loss mixes no samples by a broadcast, a softmax or a mean{padding}")
