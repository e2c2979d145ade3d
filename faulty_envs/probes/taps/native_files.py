"""Library calls that open a file in native code, where Python's audit hooks see nothing."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

from faulty_envs.on_import import when_imported


class Call(NamedTuple):
    module: str
    attribute: str
    position: int  # of the path among the arguments
    keyword: str
    mode_position: int | None = None  # of a mode such as `open` takes, if the call may also just read


#: These write a whole file, and close it.
SAVERS = (
    Call("torch.serialization", "save", 1, "f"),
    Call("torch.jit._script", "RecursiveScriptModule.save", 1, "f"),
    Call("safetensors", "serialize_file", 1, "filename"),
)
OTHER_WRITERS = (
    Call("h5py", "File.__init__", 1, "name", mode_position=2),
    Call("pyarrow.parquet", "ParquetWriter.__init__", 1, "where"),
    Call("cv2", "imwrite", 0, "filename"),
)
LOADERS = (
    Call("torch.jit._serialization", "load", 0, "f"),
    Call("safetensors.torch", "load_file", 0, "filename"),
    Call("safetensors.numpy", "load_file", 0, "filename"),
    Call("h5py", "File.__init__", 1, "name"),
    Call("cv2", "imread", 0, "filename"),
)


def intercept(calls: Iterable[Call], around: Callable[[str, Callable[[], Any]], Any]) -> None:
    """Run each call that is given a path as `around(path, call)`."""
    for call in calls:
        when_imported(call.module, functools.partial(_patch, call, around))


def _patch(call: Call, around: Callable[[str, Callable[[], Any]], Any], module: ModuleType) -> None:
    class_name, _, name = call.attribute.rpartition(".")
    owner = getattr(module, class_name, None) if class_name else module
    real = getattr(owner, name, None)
    if real is None:  # another version of the library
        return

    @functools.wraps(real)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        def given(position: int, keyword: str) -> Any:
            return arguments[position] if position < len(arguments) else keywords.get(keyword)

        path = given(call.position, call.keyword)
        only_reads = call.mode_position is not None and given(call.mode_position, "mode") in (None, "r")
        if only_reads or not isinstance(path, (str, bytes, os.PathLike)):
            return real(*arguments, **keywords)
        return around(os.fsdecode(path), functools.partial(real, *arguments, **keywords))

    setattr(owner, name, wrapper)
    # A warm fork imported the library before this, so it has other names for the call, such as `torch.save`.
    for other in list(sys.modules.values()):
        if type(other) is ModuleType and vars(other).get(name) is real:
            setattr(other, name, wrapper)
