"""Reading scalars from TensorBoard's event files: protocol buffers in checksummed records."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError
from google_crc32c import value as crc32c

from jobterm.core.metrics.track import LONGEST_RECORD, Reading, Track
from jobterm.core.spans import Chunk

_HEADER, _CHECKSUM = struct.Struct("<QI"), struct.Struct("<I")
_Field = descriptor_pb2.FieldDescriptorProto
# The fields that scalars use, by their numbers in TensorBoard's schema. A list is a repeated one.
_SCHEMA: dict[str, dict[str, tuple[int, Any]]] = {
    "Event": {"step": (2, _Field.TYPE_INT64), "summary": (5, "Summary")},
    "Summary": {"value": (1, ["Value"])},
    "Value": {
        "tag": (1, _Field.TYPE_BYTES),
        "simple_value": (2, _Field.TYPE_FLOAT),
        "tensor": (8, "Tensor"),
    },
    "Tensor": {
        "dtype": (1, _Field.TYPE_INT32),
        "tensor_content": (4, _Field.TYPE_BYTES),
        "float_val": (5, [_Field.TYPE_FLOAT]),
        "double_val": (6, [_Field.TYPE_DOUBLE]),
    },
}
_FLOAT, _DOUBLE = 1, 2
_PACKED = {_FLOAT: struct.Struct("<f"), _DOUBLE: struct.Struct("<d")}
_SPLITS = ("train", "training", "val", "valid", "validation", "eval", "test")
_NOT_METRICS = ("epoch", "hp_metric", "global_step")


@cache
def _event_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="jobterm/events.proto", package="jobterm")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, (number, kind) in fields.items():
            many = isinstance(kind, list)
            kind = kind[0] if many else kind
            label = _Field.LABEL_REPEATED if many else _Field.LABEL_OPTIONAL
            field = message.field.add(name=name, number=number, label=label)
            if isinstance(kind, str):
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".jobterm.{kind}"
            else:
                field.type = kind
    return message_factory.GetMessages([file])["jobterm.Event"]


def decode(folder: str, track: Track, chunk: Chunk, final: bool) -> Iterator[Reading]:
    """Read on in an event file. `folder` is the name of the one that holds it."""
    event, names = _event_class()(), dict[bytes, str]()
    for record in _records(track, chunk, final):
        try:
            event.ParseFromString(record)
        except DecodeError:
            track.complain("has a corrupt record, which is left out")
            continue
        values = []
        for value in event.summary.value:
            if (number := _scalar(value)) is not None:
                if (tag := value.tag) not in names:
                    names[tag] = _name(tag.decode(errors="replace"), folder)
                if names[tag]:
                    values.append((names[tag], number))
        if values:
            yield Reading(event.step, values)


def _records(track: Track, chunk: Chunk, final: bool) -> Iterator[bytes]:
    data, at, unread = chunk.data, 0, chunk.size - chunk.start
    while at + _HEADER.size <= len(data):
        length, checksum = _HEADER.unpack_from(data, at)
        if checksum != _masked_crc(data[at : at + 8]):
            # A network filesystem can show zeros where a write has yet to arrive.
            if final or length or checksum:
                track.complain(f"is corrupt from byte {chunk.start + at:,} on")
                track.closed = True
            break
        start, end = at + _HEADER.size, at + _HEADER.size + length
        if end + _CHECKSUM.size > (unread if length > LONGEST_RECORD else len(data)):
            break
        at = end + _CHECKSUM.size
        if length <= LONGEST_RECORD:
            record = data[start:end]
            if _CHECKSUM.unpack_from(data, end)[0] == _masked_crc(record):
                yield record
            else:
                track.complain("has a corrupt record, which is left out")
    track.offset = chunk.start + at
    if final and at < unread and (not at or len(data) == unread):
        track.complain("is cut short")


def _masked_crc(data: bytes) -> int:
    crc: int = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _scalar(value: Any) -> float | None:
    """Return a value's number, without the digits that widening a 32-bit float makes up."""
    if value.HasField("simple_value"):
        return float(f"{value.simple_value:.7g}")
    tensor = value.tensor
    if not (packed := _PACKED.get(tensor.dtype)):
        return None
    numbers = tensor.float_val or tensor.double_val
    if len(tensor.tensor_content) == packed.size:
        numbers = packed.unpack(tensor.tensor_content)
    if len(numbers) != 1:
        return None
    return float(f"{numbers[0]:.7g}" if tensor.dtype == _FLOAT else numbers[0])


def _name(tag: str, folder: str) -> str:
    """Name a metric. Keras, and PyTorch's `add_scalars`, tell like tags apart by folder."""
    # Keras writes each validation metric twice.
    if tag.rpartition("/")[2] in _NOT_METRICS or tag.endswith("_vs_iterations"):
        return ""
    if folder.startswith(stem := tag.replace("/", "_") + "_"):
        return f"{tag}/{folder.removeprefix(stem)}"
    return f"{folder}/{tag}" if folder in _SPLITS and not tag.startswith(folder) else tag
