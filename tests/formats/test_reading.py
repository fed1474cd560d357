"""Decompression, decoding and line splitting."""

import bz2
import gzip
import lzma
import random
from compression import zstd
from itertools import chain

import pytest
from conftest import LM, TAG, TAGGED, TEST, TRAIN, read_file, write_file
from in_process import get_error, run_main

from gramtag.errors import InputError
from gramtag.formats import reading
from gramtag.formats.reading import read_blocks, read_chunks

MODULES = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}


def test_lines_do_not_depend_on_the_block_size(monkeypatch):
    rng = random.Random(0)
    for _ in range(60):
        monkeypatch.setattr(reading, "READ_BLOCK_BYTES", rng.randint(1, 9))
        lines = ["".join(rng.choices("aé த😀\u2028\x0c", k=rng.randint(1, 6))) for _ in range(5)]
        text = "".join(line + rng.choice(["\n", "\r", "\r\n"]) for line in lines)
        encoding = rng.choice(["utf-8", "utf-16"])
        assert list(chain(*read_blocks(write_file("a", text, encoding), encoding))) == lines


@pytest.mark.parametrize("extension", MODULES)
def test_every_stream_of_a_compressed_file_is_read(extension):
    name = f"a{extension}"
    first, second = map(MODULES[extension].compress, (b"one\n", b"two\n" * 99_999))
    for padding in b"", b"\0" * 4, b"\0" * 200_000:
        text = "".join(read_chunks(write_file(name, first + padding + second + padding)))
        assert text == "one\n" + "two\n" * 99_999
    corrupt_streams = [second[:-5], b"x" + second[1:]]
    if extension != ".zst":  # its checksum is optional
        corrupt_streams.append(second[:20] + b"xx" + second[22:])
    for corrupt in corrupt_streams:
        with pytest.raises(InputError, match="cannot read it"):
            list(read_chunks(write_file(name, first + corrupt)))


@pytest.mark.parametrize("extension", MODULES)
def test_truncation_at_any_byte_is_an_error(extension):
    data = MODULES[extension].compress(b"one line\nand another\n")
    for size in range(1, len(data)):
        with pytest.raises(InputError, match="cannot read it"):
            list(read_chunks(write_file(f"a{extension}", data + data[:size])))


def test_zstandard_skippable_frames_and_large_windows_are_read():
    skippable_frame = b"\x50\x2a\x4d\x18\x04\0\0\0abcd"
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    frame = compressor.compress(b"one\n") + compressor.flush()
    with pytest.raises(zstd.ZstdError, match="memory"):
        zstd.ZstdDecompressor().decompress(frame, 1)
    assert list(read_blocks(write_file("a.zst", skippable_frame + frame))) == [["one"]]


@pytest.mark.parametrize("extension", MODULES)
def test_compressed_file_without_its_extension_is_diagnosed(extension):
    write_file("test", MODULES[extension].compress(TEST.read_bytes()))
    assert "this is compressed" in get_error(LM, "-b", TRAIN, "-t", "test")


@pytest.mark.parametrize(("script", "training", "test"), [(LM, TRAIN, TEST), (TAG, TAGGED, TAGGED)])
def test_inputs_outputs_and_models_may_be_zstandard(script, training, test):
    expected = run_main(script, "-b", training, "-t", test, "--save", "model").stdout
    write_file("train.zst", zstd.compress(read_file(training).encode()))
    write_file("test.zst", zstd.compress(read_file(test).encode()))
    run_main(script, "-b", "train.zst", "--save", "model.zst")
    run_main(script, "-m", "model.zst", "-t", "test.zst", "-o", "out.zst")
    with zstd.open("out.zst") as output, zstd.open("model.zst") as model:
        assert output.read().decode() == expected
        assert model.read().startswith(b"gramtag ")
