from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.language.masks import Lapse, Masks, masks
from harness.system.words import counted

_LAPSES: dict[Lapse, tuple[str, str]] = {
    "prompt": (
        "a reward trains the tokens of the prompt",
        "the model learns to write its prompts; the mask must begin at the logits of the prompt's last token",
    ),
    "padding": (
        "a reward trains tokens that come after the completion's end",
        "the model learns to write padding; mask all that follows the first end token, and mind the shift by one",
    ),
    "first": (
        "a completion's first token is never trained",
        "its logits are those of the prompt's last token; look for a mask or a slice that is off by one",
    ),
    "end": (
        "the token that ends a completion is never trained",
        "the model cannot learn when to stop; a mask that is made from the padding token drops an end token of that id",
    ),
    "last": (
        "a completion's last token is never trained",
        "look for a mask or a slice that is off by one",
    ),
}


@needs(masks)
def trains_on_completions(seen: Masks) -> Finding:
    """A reward trains the tokens of its completion, and neither the prompt nor padding."""
    total = counted(seen.completions, "completion")
    for lapse, completions in seen.lapses.items():
        what, so = _LAPSES[lapse]
        where = f"in {len(completions)} of {total}, such as {completions[0]}"
        return accused(what, changed="every reward", seen=where, so=so, update=seen.line)
    notes = ["some tokens within a completion are left out of the loss, as by their entropy"] * seen.is_selective
    if seen.foreign_rows:
        notes.append(f"{counted(seen.foreign_rows, 'row')} of the loss held other tokens than any that were drawn")
    padding = f"{seen.ended_early} ended early" if seen.ended_early else "none ended early, so no padding followed"
    return passed(
        f"a reward trains its completion's tokens and no others, in {total}; {padding}", note="; ".join(notes)
    )
