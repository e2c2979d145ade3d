"""Language models: each pass of one over some tokens, and each token that is drawn.

A *pass* begins where a `torch.nn.Embedding` looks tokens up. A *generation* is a row of draws, each of which is fed
back for the next. Nothing is hooked until the script has made an embedding.
"""

from __future__ import annotations

import functools
from collections import Counter, deque
from typing import Any, NamedTuple

from faulty_envs.probes.taps.learner import chances, modules
from faulty_envs.probes.taps.learner.library import is_compiling, is_in_backward, torch
from faulty_envs.probes.taps.learner.topic import Topic
from faulty_envs.probes.taps.rewards.calls import is_scoring

_LAST_CALLS = 8  # enough for a head with an adapter, a value head beside it, and the layer before them


class Place(NamedTuple):
    """Of a layer in a pass. It is the same in a copy of the network."""

    kind: str
    shape: tuple[int, ...]  # of its weight
    turn: int


class Call:
    """Of a module that holds no others. A listener may change its `input` before it runs, or its `output` after."""

    def __init__(self, module: Any, place: Place, first_input: Any) -> None:
        self.module, self.place, self.input = module, place, first_input
        self.output: Any = None


class Pass:
    def __init__(self) -> None:
        self.lookups: list[Call] = []  # of tokens, and perhaps of positions
        self.last_calls: deque[Call] = deque(maxlen=_LAST_CALLS)
        self.modules: dict[Any, None] = {}  # in the order of their first call
        self.draw: tuple[int, int] | None = None  # the generation and the step that it was for
        self._turns: Counter[object] = Counter()

    def begin_call(self, module: Any, first_input: Any) -> Call:
        weight = module._parameters.get("weight")
        kind = type(module).__name__, () if weight is None else tuple(weight.shape)
        self._turns[kind] += 1
        self.modules[module] = None
        self.last_calls.append(Call(module, Place(*kind, self._turns[kind]), first_input))
        return self.last_calls[-1]

    def lookup_of_tokens(self, vocabulary: int) -> Call:
        """The one whose table has the most fitting size. Positions have one of their own."""
        return min(self.lookups, key=lambda call: abs(call.module.num_embeddings - vocabulary))

    @property
    def is_in_single_precision(self) -> bool:
        """Or in a finer one."""
        return all(call.output.element_size() >= 4 for call in self.last_calls if call.output is not None)

    @property
    def estimates_a_value(self) -> bool:
        """One of its last layers gives one number for each token, as a critic does."""
        shapes = [call.place.shape for call in self.last_calls if len(call.place.shape) == 2]
        return any(shape[0] == 1 for shape in shapes[-2:])


class Draw(NamedTuple):
    generation: int
    step: int  # both count from 0
    of: Pass
    given: Any  # the tokens of that pass, on the host, with a row for each sequence: at step 0, the prompts
    weights: Any  # with a row for each sequence
    tokens: Any  # on the host too
    result: Any  # as the script gets them

    def replace(self, tokens: list[int]) -> None:
        if len(tokens) == len(self.tokens):
            self.tokens.copy_(self.tokens.new_tensor(tokens))
            self.result.copy_(self.tokens.view(self.result.shape))


class _Follower:
    def __init__(self) -> None:
        self.current: Pass | None = None
        self._generations = 0
        self._last: Draw | None = None
        self._padding: int | None = None
        self._prompt_width = 0

    def before_forward(self, module: Any, inputs: tuple[Any, ...]) -> Any:
        if not (_counts(module) and inputs and isinstance(inputs[0], torch.Tensor)):
            return None
        if _is_an_embedding(module) and not self._adds_a_lookup(module):
            self.end_pass()
            self.current = Pass()
            pass_began.tell(self.current)
        if not self.current:
            return None
        call = self.current.begin_call(module, inputs[0])
        if _is_an_embedding(module):
            self.current.lookups.append(call)
        layer_begins.tell(self.current, call)
        return None if call.input is inputs[0] else (call.input, *inputs[1:])

    def after_forward(self, module: Any, inputs: Any, output: Any) -> Any:
        call = self.current.last_calls[-1] if self.current and _counts(module) else None
        first = output[0] if type(output) is tuple and output else output  # a recurrent layer gives its state too
        if not (call and call.module is module and isinstance(first, torch.Tensor)):
            return None
        call.output = first
        layer_ran.tell(self.current, call)
        return None if call.output is first else call.output

    def _adds_a_lookup(self, embedding: Any) -> bool:
        """To the pass under way, as positions follow tokens. A network may also be one table, and nothing else."""
        if not (self.current and _is_an_embedding(self.current.last_calls[-1].module)):
            return False
        return embedding not in self.current.modules and not self.current.draw

    def end_pass(self) -> None:
        ended, self.current = self.current, None
        if ended:
            pass_ended.tell(ended)

    def see_choice(self, choice: chances.Choice) -> None:
        own, weights = self.current, choice.weights.detach().reshape(-1, choice.weights.shape[-1])
        if not own or own.draw or is_scoring() or choice.result.numel() != len(weights):
            return
        looked_up = own.lookup_of_tokens(weights.shape[1]).input
        if looked_up.numel() % len(weights):
            return
        given = looked_up.to("cpu", copy=True).reshape(len(weights), -1)
        if self._last and self._goes_on(self._last, given):
            own.draw = self._last.generation, self._last.step + 1
        else:
            own.draw, self._padding, self._prompt_width = (self._generations, 0), None, given.shape[1]
            self._generations += 1
        draw = Draw(*own.draw, own, given, weights, choice.result.to("cpu", copy=True).reshape(-1), choice.result)
        drawn.tell(draw)
        self._last = draw._replace(of=Pass(), weights=None)  # it must keep no activations alive

    def _goes_on(self, last: Draw, given: Any) -> bool:
        """With a cache, a pass is given only the newest token. In place of the one that was drawn, that may be padding,
        or the rest of a longer prompt.
        """
        earlier = given.shape[1] - 1
        if len(given) != len(last.given) or earlier > last.given.shape[1]:
            return False
        if earlier and not given[:, :-1].equal(last.given[:, -earlier:]):
            return False
        if earlier or self._prompt_width > 1:
            return True
        # Prompts of one token look just like that, so here only the tokens can tell.
        is_fed_back = given[:, -1] == last.tokens
        others = given[~is_fed_back, -1].unique().tolist()
        if len(others) > 1 or not (is_fed_back.any() or others == [self._padding]):
            return False
        self._padding = others[0] if others else self._padding
        return True

    def end_generation(self) -> None:
        self._last = None


def _counts(module: Any) -> bool:
    return not (module._modules or is_in_backward() or is_scoring() or is_compiling())


def _is_an_embedding(module: Any) -> bool:
    return isinstance(module, torch.nn.Embedding)


@functools.cache
def _wait_for_an_embedding() -> None:
    def see(module: Any) -> None:
        if _is_an_embedding(module):
            _hook_layers()

    modules.made.subscribe(see)
    modules.copied.subscribe(see)


@functools.cache
def _hook_layers() -> None:
    torch.nn.modules.module.register_module_forward_pre_hook(_follower.before_forward)
    torch.nn.modules.module.register_module_forward_hook(_follower.after_forward)
    chances.made.subscribe(_follower.see_choice)


_follower = _Follower()
#: For a listener that knows better than the tokens show, as when a gradient is asked for.
end_pass, end_generation = _follower.end_pass, _follower.end_generation

#: Each of these two is told the `Pass`. One ends as the next begins.
pass_began, pass_ended = Topic(_wait_for_an_embedding), Topic(_wait_for_an_embedding)
#: Each of these two is told the `Pass` and the `Call`.
layer_begins, layer_ran = Topic(_wait_for_an_embedding), Topic(_wait_for_an_embedding)
#: Told the `Draw`.
drawn = Topic(_wait_for_an_embedding)
