"""Record or change what chosen dense layers compute, such as those that estimate a value.

A *use* is one call of such a layer. It is named `process/count`, which means the same call in every twin.
"""

from __future__ import annotations

from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.taps.learner import autograd, layers

_PROJECTIONS = 8


class Estimates:
    """Each use of a layer with one of these `shapes` is recorded, unless there is a `nudge`.

    - `nudge`: its `size` is added to the outputs at `rows`, which are listed by use. For each shape,
      `columns` says how: `even` or not, and which are `spared`.
    - `scrambled`: the names of layers whose outputs are made quite different
    """

    def __init__(
        self, shapes: list[str], nudge: dict[str, Any] | None = None, scrambled: list[str] | None = None
    ) -> None:
        self._shapes, self._nudge, self._scrambled = shapes, nudge, scrambled or []
        self._named_shapes = {*shapes, *(name.partition("#")[0] for name in self._scrambled)}
        self._names, self._uses = layers.Names(), 0
        self._has_scrambled = False

    def pass_through(self, torch: Any, calls: int, data: Any, weight: Any, output: Any) -> Any:
        """`calls` for a gradient have been recorded so far."""
        shape = layers.shape_of(weight)
        if shape not in self._named_shapes or weight.is_meta:
            return output
        name = self._names.of(weight)
        if name in self._scrambled:
            output = self._scramble(torch, output)
        if shape not in self._shapes:
            return output
        use, self._uses = f"{records.process_number()}/{self._uses}", self._uses + 1
        if not self._nudge:
            header = {"name": use, "calls": calls, "layer": name, "fingerprint": layers.fingerprint(torch, weight)}
            inputs = autograd.unwrapped(torch, _projected(torch, data)).reshape(-1, _PROJECTIONS)
            records.append_arrays(records.ESTIMATES, header, {"inputs": inputs.cpu().numpy()})
        elif rows := self._nudge["rows"].get(use):
            sizes = _projected(torch, data).zero_()  # laid out as the record was, under vmap too
            samples = autograd.unwrapped(torch, sizes).view(-1, _PROJECTIONS)
            samples[[row for row in rows if row < len(samples)]] = self._nudge["size"]
            pattern = _pattern(torch, output.shape[-1], **self._nudge["columns"][shape])
            output = output + (sizes[..., :1] * pattern.to(sizes.device)).to(output.dtype)
        return output

    def _scramble(self, torch: Any, output: Any) -> Any:
        if not self._has_scrambled:
            self._has_scrambled = True
            journal.write("layer_scrambled")
        return layers.noise(torch, output.shape[-1]).to(output) - output


def _projected(torch: Any, data: Any) -> Any:
    """A few numbers that stand for each sample. Under autocast, the product has fewer bits."""
    return (data.detach().float() @ layers.noise(torch, data.shape[-1], _PROJECTIONS).to(data.device)).float()


def _pattern(torch: Any, width: int, even: bool, spared: list[int]) -> Any:
    """An even shift leaves the best action as it is, but a softmax over returns would not notice one."""
    pattern = torch.ones(width, device="cpu") if even else layers.noise(torch, width).clone()
    pattern[spared] = 0
    return pattern
