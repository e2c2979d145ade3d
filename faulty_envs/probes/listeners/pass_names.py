"""A name for the passes that one place in the script makes with one language model. It is the same in every twin."""

from __future__ import annotations

import weakref
from typing import Any

from faulty_envs.probes import frames

_CALLS_MODULES = "torch.nn.modules.module"
_turns: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()


def lines() -> str:
    """Where the script calls the model, and where it calls that function, which old and reference passes may share."""
    callers = list(frames.callers())
    inside = [index for index, frame in enumerate(callers) if frame.f_globals.get("__name__") == _CALLS_MODULES]
    outside = callers[max(inside, default=-1) + 1 :]
    own = [frame for frame in outside if not frames.is_installed(frame.f_code.co_filename)]
    own = [frame for frame in own if frame.f_globals.get("__name__", "").partition(".")[0] != "harness"]
    return " from ".join(map(frames.line_of, (own or outside)[:2]))


def of(embedding: Any) -> str:
    """Call it as a pass begins, with the module that it begins with."""
    return f"{frames.call_path():08x}/{_turns.setdefault(embedding, len(_turns))}"
