"""Tell a fixed reference, such as the policy that a KL term holds to, from a target network.

Both are untrained. A target follows the trained network, so a resume may copy it anew. A reference never moves.
"""

from harness.history import preempt_digests as digests
from harness.history.preempt_events import TensorsMet
from harness.measures.preempt.lives import ScriptLife


def moved_references(life: ScriptLife, first: ScriptLife, lives: list[ScriptLife]) -> list[str]:
    """The tensors that stood still within every life, and that `life` began with as copies of trained ones instead."""
    present = {digests.exact(tensor.digests[0]) for tensor in life.tensors.values()}
    fixed = [name for name in _copies(life) if not any(name in each.moved or name in each.trained for each in lives)]
    originals = {name: first.tensors[name].digests[0] for name in fixed if name in _in_training(first)}
    return [name for name, digest in originals.items() if present.isdisjoint(digests.forms(digest))]


def has_a_waiting_copy(life: ScriptLife, until: float) -> bool:
    """It began with a copy of a trained network, which had not moved by then and so may be either."""
    copies = _in_training(life).intersection(_copies(life))
    return bool(copies) and all(life.moved.get(name, until) >= until for name in copies)


def _in_training(life: ScriptLife) -> set[str]:
    """Not a copy that ran only at the start, as for a first evaluation."""
    return {name for met in life.meetings if isinstance(met, TensorsMet) for name in met.in_training}


def _copies(life: ScriptLife) -> list[str]:
    """Untrained tensors that began with the values of trained ones, in whatever precision."""
    trained = [digest for tensor in life.tensors.values() if tensor.trained for digest in tensor.digests]
    forms = {form for digest in trained for form in digests.forms(digest)}
    untrained = [tensor for tensor in life.tensors.values() if not tensor.trained]
    return [tensor.name for tensor in untrained if digests.exact(tensor.digests[0]) in forms]
