"""Run what `torch.compile` is given as it is written. A compiled graph calls no hooks, so its networks would go unseen.

The wrappers stay, and with them the `_orig_mod.` in the keys of a checkpoint. `TORCHDYNAMO_DISABLE` would drop those.
"""

from __future__ import annotations

import sys
from typing import Any

from faulty_envs.on_import import when_imported


def install() -> None:
    when_imported("torch._dynamo", _switch_off)


def _switch_off(dynamo: Any) -> None:
    if hasattr(dynamo, "set_stance"):
        dynamo.set_stance("force_eager")
    else:  # before torch 2.6
        dynamo.config.disable = True
    # Its one use is a warning, at each compiled module, about the hook that we have added.
    vars(sys.modules["torch.nn.modules.module"])["_has_any_global_hook"] = lambda: False
