"""Something that happens in a learner, and those who listen to it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.taps import patching
from faulty_envs.probes.taps.learner.library import is_capturing


class Topic(patching.Topic):
    """Its listeners read tensors, and make no call of the script's, so an error in one is ours."""

    def tell(self, *arguments: Any) -> None:
        if self is not captured and is_capturing():
            captured.tell()
            return
        with own_errors.reported():
            super().tell(*arguments)


#: Told in place of any other topic while a CUDA graph is recorded. Its replays run no Python, so nobody hears of them.
captured = Topic()


def after_method(method: str) -> Topic:
    """A topic that is told the object, each time that this method, such as `nn.Module.__init__`, has returned."""

    def call_and_tell(real: Callable[..., Any], self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        result = real(self, *arguments, **keywords)
        topic.tell(self)
        return result

    topic = Topic(patching.wrapping(f"torch:{method}", call_and_tell))
    return topic
