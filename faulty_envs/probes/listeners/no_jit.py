"""Run Numba's functions as the Python that they are. Compiling them anew would take most of each twin's time.

NUMBA_DISABLE_JIT does the same, but comes too late for a library that was imported before the twin was forked.
"""

from __future__ import annotations

from typing import Any

from faulty_envs.on_import import when_imported


def install(settings: dict[str, Any]) -> None:
    when_imported("numba.core.dispatcher", _interpret)


def _interpret(module: Any) -> None:
    def instead_of_compiling(dispatcher: Any, *_: Any, **__: Any) -> Any:
        def call(*arguments: Any) -> Any:
            return dispatcher.py_func(*(x.value if isinstance(x, module.OmittedArg) else x for x in arguments))

        return call

    module._DispatcherBase._compile_for_args = instead_of_compiling
