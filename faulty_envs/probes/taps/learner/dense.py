"""Dense layers: each call of `torch.nn.functional.linear`, whether a module makes it or not."""

from __future__ import annotations

from typing import Any, NamedTuple

from faulty_envs.probes.records import OUTPUT_COLUMNS
from faulty_envs.probes.taps.learner import gradients, sharding, switches, tensors
from faulty_envs.probes.taps.learner.library import is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.patching import changing

_PROJECTIONS = 8
_MARK = "rl_harness_use"


class Use:
    """One call of a dense layer. The script gets `output`, which a listener may change."""

    def __init__(self, data: Any, weight: Any, output: Any) -> None:
        self._data, self.weight, self.output = data, weight, output

    @property
    def width(self) -> int:
        return int(self.output.shape[-1]) if self.output.ndim else 1

    @property
    def samples(self) -> int:
        return int(_unwrapped(self.output).numel()) // max(self.width, 1)

    def outputs(self) -> Any:
        """A NumPy array, with the first outputs of each sample."""
        return _first_columns(_unwrapped(self.output), self.width)

    def replace(self, outputs: Any) -> None:
        """By a NumPy array with a row for each sample. The output stays in the graph, so that a loss can be taken."""
        if _unwrapped(self.output) is self.output:
            self.output = self.output * 0 + self.output.new_tensor(outputs).view(self.output.shape)

    def mark(self, name: str) -> None:
        """For `pulls` to find it by. The note is on the graph, so it keeps nothing alive."""
        if node := _unwrapped(self.output).grad_fn:
            node.metadata[_MARK] = name, self.width

    def inputs(self) -> Any:
        """A NumPy array, with a few numbers that stand for each sample."""
        return _unwrapped(self._projected()).reshape(-1, _PROJECTIONS).cpu().numpy()

    def scramble(self) -> None:
        """Make the output quite different."""
        self.output = tensors.noise(self.output.shape[-1]).to(self.output) - self.output

    def nudge(self, rows: list[int], size: float, even: bool, spared: list[int]) -> None:
        """Add `size` to the output at these rows of `inputs()`, in all columns but the `spared`.

        An `even` shift leaves the best action as it is, but a softmax over returns would not notice one.
        """
        sizes = self._projected().zero_()  # laid out as `inputs()` is, under vmap too
        samples = _unwrapped(sizes).view(-1, _PROJECTIONS)
        samples[[row for row in rows if row < len(samples)]] = size
        width = self.output.shape[-1]
        pattern = torch.ones(width, device="cpu") if even else tensors.noise(width).clone()
        pattern[spared] = 0
        self.output = self.output + (sizes[..., :1] * pattern.to(sizes.device)).to(self.output.dtype)

    def _projected(self) -> Any:
        return tensors.projected(self._data.detach(), _PROJECTIONS)


class Pull(NamedTuple):
    """A loss's gradient at the output of a marked use."""

    name: str
    gradient: Any  # laid out as `Use.outputs`
    follows_a_use: bool  # its input comes from another marked one, as a critic's may from an actor


def pulls(call: gradients.Backward) -> list[Pull]:
    marked = call.graph.marked(_MARK)
    edges = [torch.autograd.graph.GradientEdge(node, 0) for node, _ in marked]
    found = []
    for (node, follows), gradient in zip(marked, gradients.own_pass(call.losses, edges, call.seeds) if edges else ()):
        name, width = node.metadata[_MARK]
        if gradient is not None:
            found.append(Pull(name, _first_columns(gradient, width), follows))
    return found


def _first_columns(tensor: Any, width: int) -> Any:
    rows = tensor.detach().reshape(-1, width)
    return (rows[:, :OUTPUT_COLUMNS] if width > OUTPUT_COLUMNS else rows).to("cpu", torch.float32, copy=True).numpy()


def _patch_linear(torch: Any) -> None:
    real = torch.nn.functional.linear

    def linear(input: Any, weight: Any, bias: Any = None) -> Any:
        if not isinstance(weight, torch.Tensor) or weight.is_meta or is_in_backward():
            return real(input, weight, bias)
        whole = _unwrapped(weight)
        weight_used.tell(whole)
        use = Use(input, whole, real(input, weight, bias))
        applied.tell(use)
        return use.output

    switches.run_uncompiled()
    sharding.follow()
    torch.jit._builtins._register_builtin(linear, "aten::linear")  # TorchScript would try to compile ours
    linear.__module__, linear.__qualname__ = "torch.nn.functional", "linear"  # where pickle is to find it
    torch.nn.functional.linear = linear


#: Told the weight's tensor, before the layer runs.
weight_used = Topic(changing("torch", _patch_linear))
#: Told the `Use`, after the layer has run.
applied = Topic(changing("torch", _patch_linear))


def wake(weight: Any) -> None:
    """Give values to a weight that is all zeros. Its copies get the same."""
    if not weight.data.any():
        weight.data.copy_(tensors.noise(*weight.shape) / weight.shape[-1] ** 0.5)


def _unwrapped(tensor: Any) -> Any:
    """Under vmap, as in an ensemble, the whole tensor of which this is a slice."""
    functorch = torch._C._functorch
    while functorch.is_functorch_wrapped_tensor(tensor):
        tensor = functorch.get_unwrapped(tensor)
    return tensor
