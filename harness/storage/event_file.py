"""TensorBoard's event files: checksummed records that each hold an `Event` protocol buffer.

The few fields that scalars need are coded here, because importing tensorboardX imports torch.
"""

import math
import struct
from collections.abc import Iterator, Mapping

# Field numbers, from TensorBoard's event.proto and summary.proto.
_WALL_TIME, _STEP, _FILE_VERSION, _SUMMARY = 1, 2, 3, 5
_VALUE = 1
_TAG, _SIMPLE_VALUE = 1, 2
_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5


def first_record(wall_time: float) -> bytes:
    """Version 2 tells TensorBoard to keep the earlier points when a resume repeats a step."""
    return _record(wall_time, _bytes_field(_FILE_VERSION, b"brain.Event:2"))


def scalars_record(wall_time: float, step: int, scalars: Mapping[str, float]) -> bytes:
    summary = b"".join(
        _bytes_field(_VALUE, _bytes_field(_TAG, tag.encode(errors="backslashreplace")) + _float_field(value))
        for tag, value in scalars.items()
    )
    return _record(wall_time, _key(_STEP, _VARINT) + _varint(step % 2**64) + _bytes_field(_SUMMARY, summary))


def read_summaries(data: bytes) -> Iterator[tuple[int, dict[str, bytes]]]:
    """Yield each summary's step and encoded values by tag. Stop at a torn end; raise ValueError at damage."""
    start = 0
    while len(data) - start >= 12:
        length = data[start : start + 8]
        if _checksum(length) != data[start + 8 : start + 12]:
            raise ValueError(f"the length of the record at byte {start} does not match its checksum")
        end = start + 12 + int.from_bytes(length, "little")
        if end + 4 > len(data):
            return
        payload = data[start + 12 : end]
        if _checksum(payload) != data[end : end + 4]:
            raise ValueError(f"the record at byte {start} does not match its checksum")
        event = dict(_fields(payload))
        if _SUMMARY in event:
            values = [value for number, value in _fields(event[_SUMMARY]) if number == _VALUE]
            step, _ = _read_varint(event.get(_STEP, b"\0"), 0)
            yield step, {dict(_fields(value)).get(_TAG, b"").decode(errors="replace"): value for value in values}
        start = end + 4


def _record(wall_time: float, fields: bytes) -> bytes:
    payload = _key(_WALL_TIME, _FIXED64) + struct.pack("<d", wall_time) + fields
    length = struct.pack("<Q", len(payload))
    return length + _checksum(length) + payload + _checksum(payload)


def _key(number: int, kind: int) -> bytes:
    return bytes([number << 3 | kind])


def _bytes_field(number: int, data: bytes) -> bytes:
    return _key(number, _BYTES) + _varint(len(data)) + data


def _float_field(value: float) -> bytes:
    try:
        packed = struct.pack("<f", value)
    except (OverflowError, struct.error):  # a diverged loss outgrows 32 bits
        packed = struct.pack("<f", math.inf if value > 0 else -math.inf)
    return _key(_SIMPLE_VALUE, _FIXED32) + packed


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _read_varint(data: bytes, start: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[start : start + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, start + count + 1
    raise ValueError("a record does not hold an event")


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(message):
        key, start = _read_varint(message, end)
        kind = key & 7
        if kind == _VARINT:
            _, end = _read_varint(message, start)
        elif kind == _BYTES:
            length, start = _read_varint(message, start)
            end = start + length
        elif kind in (_FIXED32, _FIXED64):
            end = start + (4 if kind == _FIXED32 else 8)
        else:
            raise ValueError("a record does not hold an event")
        yield key >> 3, message[start:end]


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _checksum(data: bytes) -> bytes:
    """CRC-32C, rotated and offset as the record format asks."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[crc & 0xFF ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", (crc >> 15 | crc << 17) + 0xA282EAD8 & 0xFFFFFFFF)
