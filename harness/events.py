"""What an adapter can record, so that more checks apply to its stack. `docs/adapters.md` says when."""

import os
from typing import Any

import msgspec

from faulty_envs.convert import suggest
from harness.history import events as _ev
from harness.history.events import Callback, Delivered, Dropped, Published, Restored, Resumed, Saved, WorkerFailed

__all__ = ["Callback", "Delivered", "Dropped", "Published", "Restored", "Resumed", "Saved", "WorkerFailed", "record"]

_KINDS = (Callback, Delivered, Dropped, Published, Restored, Resumed, Saved, WorkerFailed)
_BY_TAG: dict[Any, type[_ev.Event]] = {kind.__struct_config__.tag: kind for kind in _KINDS}


def record(event: _ev.Event) -> None:
    """Append `event` to this process's journal. Its numbers may be NumPy's or torch's.

    One that could not be read back is the adapter's mistake, and not the stack's: the run ends as bad input.
    """
    try:
        checked = _checked(event)
    except (TypeError, ValueError) as error:
        cause = f"it recorded a bad {type(event).__name__} event: {error}"
        # The stack may swallow the error, or take it for a crash of this worker.
        _ev.record(_ev.Refused(error=f"target: {cause}", key="target", cause=cause))
        _ev.record(_ev.Enough())
        raise TypeError(cause) from None
    _ev.record(checked)


def _checked(event: object) -> _ev.Event:
    data = msgspec.to_builtins(event, enc_hook=_plain)
    tag = data.get("event") if isinstance(data, dict) else None
    if tag not in _BY_TAG:
        raise ValueError(f"it is none of the events in harness.events; {suggest(tag, _BY_TAG)}")
    fields = _BY_TAG[tag].__struct_fields__
    for key in data.keys() - {"event", *fields}:
        raise ValueError(f"it has no field {key!r}; {suggest(key, fields)}")
    try:
        return msgspec.convert(data, _BY_TAG[tag], strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`")) from None


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike | BaseException):
        return str(value)
    raise TypeError(f"a {type(value).__name__} is not plain data")
