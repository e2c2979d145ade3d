"""Force one way of starting processes on the script's `multiprocessing`, whichever it asks for."""

from __future__ import annotations

from typing import Any

from faulty_envs.on_import import when_imported


def install(settings: dict[str, Any]) -> None:
    def force(context: Any) -> None:
        chosen = context._concrete_contexts[settings["method"]]
        context._concrete_contexts.update(dict.fromkeys(context._concrete_contexts, chosen))
        context._default_context._default_context = chosen

    when_imported("multiprocessing.context", force)
