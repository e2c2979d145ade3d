"""What the script sends to TensorBoard and to Weights & Biases. Both write it later, from a thread or a process."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps.patching import wrap

_LONGEST = 2**16


def attach() -> None:
    for module in ("tensorboard.summary.writer.event_file_writer", "tensorboardX.event_file_writer"):
        wrap(f"{module}:EventFileWriter.add_event", _add_event)
    wrap("wandb:init", _init)
    wrap("wandb.sdk.wandb_run:Run.log", _log)


def _send(text: str, is_preamble: bool = False) -> None:
    journal.write("tracker_told", text=command.plain(text[:_LONGEST]), is_preamble=is_preamble)


def _add_event(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    with own_errors.reported():
        for event in (each for each in arguments if hasattr(each, "summary")):
            for value in event.summary.value:
                if texts := value.tensor.string_val:  # such as a table of the settings
                    _send("\n".join([value.tag, *(text.decode(errors="replace") for text in texts)]), is_preamble=True)
                else:
                    _send(f"{value.tag} {event.step} {value.simple_value!r}")
    return real(*arguments, **keywords)


def _init(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    about = [*arguments, *(value for key, value in keywords.items() if key != "config")]
    _send(f"wandb {about}")
    return real(*arguments, **keywords)


def _log(real: Callable[..., Any], run: Any, /, *arguments: Any, **keywords: Any) -> Any:
    data = arguments[0] if arguments else keywords.get("data")
    for key, value in data.items() if isinstance(data, dict) else ():
        _send(f"{key} {value if isinstance(value, (int, float)) else ''}")
    return real(*(run, *arguments), **keywords)
