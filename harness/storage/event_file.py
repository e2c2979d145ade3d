"""TensorBoard's event files: checksummed records that each hold an `Event` protocol buffer.

tensorboardX gives the messages and the checksum. Its writer is not used: it buffers, so a kill would lose rows.
"""

import math
import struct
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from google.protobuf.message import DecodeError

_PACKAGE = "tensorboardX"


def _import_parts(*names: str) -> list[ModuleType]:
    """Modules of tensorboardX, without running its `__init__`, which takes a second to import torch."""
    spec = None if _PACKAGE in sys.modules else find_spec(_PACKAGE)
    if spec:
        sys.modules[_PACKAGE] = module_from_spec(spec)
    try:
        return [import_module(f"{_PACKAGE}.{name}") for name in names]
    finally:
        if spec:  # so that a later import of the package starts afresh
            for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
                del sys.modules[name]


_event_pb2, _record_writer = _import_parts("proto.event_pb2", "record_writer")
_Event = _event_pb2.Event
_LENGTH, _CHECKSUM = struct.Struct("<Q"), struct.Struct("<I")


def first_record(wall_time: float) -> bytes:
    """Version 2 tells TensorBoard to keep the earlier points when a resume repeats a step."""
    return _record(_Event(wall_time=wall_time, file_version="brain.Event:2").SerializeToString())


def scalars_record(wall_time: float, step: int, scalars: Mapping[str, float]) -> bytes:
    values = [
        {"tag": tag.encode(errors="backslashreplace").decode(), "simple_value": _as_float(value)}
        for tag, value in scalars.items()
    ]
    return _record(_Event(wall_time=wall_time, step=step, summary={"value": values}).SerializeToString())


def read_summaries(data: bytes) -> Iterator[tuple[int, dict[str, bytes]]]:
    """Yield each summary's step and encoded values by tag. Stop at a torn end; raise ValueError at damage."""
    for payload in _payloads(data):
        try:
            event = _Event.FromString(payload)
        except DecodeError:
            raise ValueError("a record does not hold an event") from None
        if event.HasField("summary"):
            yield event.step, {value.tag: value.SerializeToString() for value in event.summary.value}


def _as_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:  # an int can outgrow any float
        return math.inf if number > 0 else -math.inf


def _record(payload: bytes) -> bytes:
    return _with_checksum(_LENGTH.pack(len(payload))) + _with_checksum(payload)


def _with_checksum(data: bytes) -> bytes:
    return data + _CHECKSUM.pack(_record_writer.masked_crc32c(data))


def _payloads(data: bytes) -> Iterator[bytes]:
    start = 0
    while (header := _checked(data, start, _LENGTH.size, f"the length of the record at byte {start}")) is not None:
        [length] = _LENGTH.unpack(header)
        body = start + _LENGTH.size + _CHECKSUM.size
        payload = _checked(data, body, length, f"the record at byte {start}")
        if payload is None:
            return
        yield payload
        start = body + length + _CHECKSUM.size


def _checked(data: bytes, start: int, length: int, what: str) -> bytes | None:
    """`length` bytes that their checksum follows, or None if the file ends first."""
    stored = data[start : start + length + _CHECKSUM.size]
    if len(stored) < length + _CHECKSUM.size:
        return None
    if stored != _with_checksum(stored[:length]):
        raise ValueError(f"{what} does not match its checksum")
    return stored[:length]
