"""Tell listeners of library calls that open a file in native code, where Python's audit hook sees nothing."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from faulty_envs.probes.taps.patching import Topic, wrap

#: `save` writes a whole file, and closes it. `open` makes an object that writes until its `close`, which `closes`
#: tells of. Of a `write`, nothing more is known.
Kind = Literal["load", "save", "open", "write"]


class FileUse(NamedTuple):
    kind: Kind
    path: str  # as the script spelt it
    reads: bool  # it takes in what the file holds, if there is one


class _LibraryCall(NamedTuple):
    kind: Kind
    place: str
    position: int  # of the path among the arguments; for `open`, a mode follows it
    keyword: str


_LIBRARY_CALLS = (
    _LibraryCall("save", "torch.serialization:save", 1, "f"),
    _LibraryCall("save", "torch.jit._script:RecursiveScriptModule.save", 1, "f"),
    _LibraryCall("save", "safetensors:serialize_file", 1, "filename"),
    _LibraryCall("open", "h5py:File.__init__", 1, "name"),
    _LibraryCall("write", "pyarrow.parquet:ParquetWriter.__init__", 1, "where"),
    _LibraryCall("write", "cv2:imwrite", 0, "filename"),
    _LibraryCall("load", "torch.jit._serialization:load", 0, "f"),
    _LibraryCall("load", "safetensors.torch:load_file", 0, "filename"),
    _LibraryCall("load", "safetensors.numpy:load_file", 0, "filename"),
    _LibraryCall("load", "cv2:imread", 0, "filename"),
)

_being_written: dict[int, tuple[str, bool]] = {}  # by the id of an open object: what its close will tell


@functools.cache
def _attach() -> None:
    for call in _LIBRARY_CALLS:
        wrap(call.place, functools.partial(_call, call))
        if call.kind == "open":
            wrap(call.place.replace("__init__", "close"), _close)


#: A listener gets the `FileUse` and a function that makes the call, and returns its result. The first is outermost.
uses = Topic(_attach)
#: Told the absolute path, and whether the file began empty, just after the end of an `open`.
closes = Topic(_attach)


def _call(call: _LibraryCall, real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    use = _use_of(call, arguments, keywords)
    if use is None:
        return real(*arguments, **keywords)
    if use.kind == "open" and closes.listeners:
        _note_opening(arguments[0], use)
    proceed = functools.partial(real, *arguments, **keywords)
    for listener in reversed(uses.listeners):
        proceed = functools.partial(listener, use, proceed)
    return proceed()


def _use_of(call: _LibraryCall, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> FileUse | None:
    """None if it is given a file object, which Python has opened."""

    def given(position: int, keyword: str) -> Any:
        return arguments[position] if position < len(arguments) else keywords.get(keyword)

    path = given(call.position, call.keyword)
    if not isinstance(path, (str, bytes, os.PathLike)):
        return None
    if call.kind != "open":
        return FileUse(call.kind, os.fsdecode(path), reads=call.kind == "load")
    mode = given(call.position + 1, "mode") or "r"
    return FileUse("load" if mode == "r" else "open", os.fsdecode(path), reads=mode in ("r", "r+", "a"))


def _note_opening(file: object, use: FileUse) -> None:
    begins_empty = not use.reads or not os.path.exists(use.path)
    _being_written[id(file)] = os.path.abspath(use.path), begins_empty
    weakref.finalize(file, _being_written.pop, id(file), None)


def _close(real: Callable[[Any], None], file: object) -> None:
    real(file)
    if written := _being_written.pop(id(file), None):
        closes.tell(*written)
