"""The container format of a saved model: a header line, binary data, and compressed JSON.

The header is `gramtag MODEL_TYPE VERSION CRC32 DATA_BYTES`. Loading parses only JSON, numbers and
text, so it never executes code. docs/models.md specifies the contents.
"""

import json
import os
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from gramtag.errors import make_file_error
from gramtag.formats.paths import FilePath
from gramtag.formats.reading import open_input
from gramtag.formats.writing import write_bytes

MIN_VERSION = 2
VERSIONS = {"language": 4, "tagger": 6}  # the version written, by model type
COMPRESSED_SINCE = 4  # the first version whose JSON is compressed
MAX_BYTES = 1 << 29
MAX_HEADER_BYTES = 80
READ_BYTES = 1 << 24
DATA = "data"  # the key of the binary data in a model's contents
FORMAT = "format"  # the key of the version in a loaded model's contents
PRETRAINED_MODEL_NAME = "default"
MODEL_DIRECTORY = os.path.join(
    os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "models"
)
# What deserializing contents of the wrong structure raises, besides ValueError.
DESERIALIZATION_ERRORS = (
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    zlib.error,
)


class _Header(NamedTuple):
    version: int
    checksum: str
    data_size: int


def save_model_file(path: FilePath, model_type: str, contents: dict[str, Any]) -> None:
    """Write `contents` to `path`. Its values are JSON-serializable, except for bytes under DATA."""
    data = contents.get(DATA, b"")
    fields = {key: value for key, value in contents.items() if key != DATA}
    text = json.dumps(fields, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    # As JSON escapes, two adjacent lone surrogates would load as one character.
    payload = text.encode("utf-8", "surrogatepass")
    _validate_size(path, MAX_HEADER_BYTES + len(data) + len(payload))
    body = data + zlib.compress(payload)
    header = f"gramtag {model_type} {VERSIONS[model_type]} {zlib.crc32(body):08x} {len(data)}\n"
    write_bytes(path, [header.encode(), body])


def resolve_model_path(path: FilePath | None, model_type: str) -> FilePath:
    """Return `path`, or the pretrained model's path for None or for "default" if no such file."""
    if path is None or (path == PRETRAINED_MODEL_NAME and not os.path.isfile(path)):
        return os.path.join(MODEL_DIRECTORY, f"{model_type}.model")
    return path


def load_model_file[Model](
    path: FilePath | None, model_type: str, build: Callable[[dict[str, Any]], Model]
) -> Model:
    """Return `build(contents)` for the model at `path`.

    `build` rejects the contents by raising ValueError, whose text becomes that of the InputError.
    """
    path = resolve_model_path(path, model_type)
    version, data, payload = _read_container(path, model_type)
    try:
        fields = json.loads(decompress(payload) if version >= COMPRESSED_SINCE else payload)
        return build({**fields, DATA: data, FORMAT: version})
    except ValueError as error:
        reason = str(error).removeprefix("invalid model: ")  # as lazily decoded data reports it
        raise make_file_error(path, f"invalid model: {reason}") from None
    except DESERIALIZATION_ERRORS:
        raise make_file_error(path, "invalid model: its contents are inconsistent") from None


def require(condition: object, message: str) -> None:
    """Raise ValueError(`message`) unless `condition` is true. `load_model_file` adds the path."""
    if not condition:
        raise ValueError(message)


def decompress(data: bytes | bytearray | memoryview) -> bytes:
    """Decompress zlib `data`. Raise ValueError if it is truncated or expands past MAX_BYTES."""
    decompressor = zlib.decompressobj()
    decompressed = decompressor.decompress(data, MAX_BYTES)
    require(decompressor.eof, "its compressed data is truncated or over the size limit")
    return decompressed


def _read_container(path: FilePath, model_type: str) -> tuple[int, bytes, bytearray]:
    """Return the version, the binary data and the JSON payload, after verifying the checksum."""
    with open_input(path) as file:
        header = _parse_header(path, file.readline(MAX_HEADER_BYTES), model_type)
        _validate_size(path, header.data_size)
        if os.path.isfile(path):
            _validate_size(path, os.path.getsize(path))
        data, payload = file.read(header.data_size), bytearray()
        while block := file.read(READ_BYTES):
            payload += block
            _validate_size(path, header.data_size + len(payload))  # a pipe has no file size
    if header.version < COMPRESSED_SINCE:
        payload = payload.rstrip()
    if f"{zlib.crc32(payload, zlib.crc32(data)):08x}" != header.checksum:
        raise make_file_error(path, "the model is corrupt or truncated (its checksum is wrong)")
    return header.version, data, payload


def _parse_header(path: FilePath, line: bytes, model_type: str) -> _Header:
    fields = line.decode("ascii", "replace").split()
    if len(fields) < 4 or fields[0] != "gramtag" or not fields[2].isdigit():
        raise make_file_error(path, "not a gramtag model; --save writes one")
    if fields[1] != model_type:
        raise make_file_error(path, f"this is a {fields[1]!r} model, not a {model_type!r} model")
    version = int(fields[2])
    if version < MIN_VERSION:
        raise make_file_error(path, f"model format {version} was never released; train it again")
    if version > VERSIONS[model_type]:
        raise make_file_error(path, f"model format {version} needs a newer gramtag")
    data_size = int(fields[-1]) if len(fields) > 4 and fields[-1].isdigit() else 0
    return _Header(version, fields[3], data_size)


def _validate_size(path: FilePath, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise make_file_error(path, f"the model is over the limit of {MAX_BYTES >> 20} MB")
