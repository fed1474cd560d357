"""How every command handles unreadable, unusual and oversized input files."""

import os

import pytest
from cli_cases import for_identifier_and_tagger
from conftest import (
    ESTIMATE,
    EVAL,
    GOLD,
    LM,
    TAG,
    TAGGED,
    TEST,
    TRAIN,
    needs_linux,
    read_file,
    run_expecting_error,
    run_script,
    write_file,
)
from in_process import get_error, run_main

# FILE stands for each argument that names an input.
READING_COMMANDS = [
    [LM, "-b", "FILE", "-t", TEST, "-o", "out"],
    [LM, "-b", TRAIN, "-t", "FILE", "-o", "out"],
    [LM, "-m", "FILE", "-t", TEST, "-o", "out"],
    [ESTIMATE, "-b", "FILE", "--save", "out"],
    [TAG, "-b", TAGGED, "--heldout", "FILE", "--save", "out"],
    [TAG, "-b", TAGGED, "-u", "FILE", "--save", "out"],
    [TAG, "-b", TAGGED, "-t", "FILE", "-o", "out"],
    [EVAL, "FILE", GOLD, "--html", "out"],
    [EVAL, GOLD, "FILE", "--html", "out"],
]


@pytest.mark.parametrize("command", READING_COMMANDS, ids=range(len(READING_COMMANDS)))
def test_an_unreadable_file_gives_a_one_line_error_and_leaves_the_output_unchanged(command):
    write_file("out", "previous")
    os.mkdir("directory")
    reasons_by_path = {
        "missing": "No such file",
        "directory": "cannot read",
        write_file("empty", ""): "empty",
        write_file("utf16", "a b/C\n", "utf-16"): "--encoding",
    }
    for path, reason in reasons_by_path.items():
        message = get_error(*(path if argument == "FILE" else argument for argument in command))
        assert str(path) in message
        assert reason in message or ("-m" in command and "not a gramtag model" in message)
    assert read_file("out") == "previous"
    assert sorted(os.listdir()) == ["directory", "empty", "out", "utf16"]


def test_an_invalid_byte_is_reported_with_its_line_number():
    write_file("test", b"saya suka\r\n" * 9000 + b"caf\xe9\n")
    assert "line 9001" in get_error(LM, "-b", TRAIN, "-t", "test", "-o", "out")


@for_identifier_and_tagger
def test_swapped_training_and_test_files_are_rejected(script, train, test):
    assert test.name in get_error(script, "-b", test, "-t", train)


@for_identifier_and_tagger
def test_line_endings_encodings_and_trailing_whitespace_change_nothing(script, train, test):
    def run_on_variant(transform, encoding="utf-8", encoding_option="utf-8"):
        for name, path in ("train", train), ("test", test):
            write_file(name, transform(read_file(path)), encoding)
        return run_main(script, "-b", "train", "-t", "test", "--encoding", encoding_option).stdout

    expected = run_on_variant(str)
    assert run_on_variant(lambda text: text.replace("\n", "\r\n"), "utf-8-sig") == expected
    assert run_on_variant(lambda text: text.replace("\n", "\r").replace("\r", "\n", 3)) == expected
    assert run_on_variant(str.rstrip) == expected
    assert run_on_variant(str, "utf-16", "utf-16") == expected
    assert run_on_variant(lambda text: text.replace("\n", " \t\n")).split() == expected.split()
    assert run_on_variant(lambda text: text + "\n\n").startswith(expected)


def test_unicode_separators_do_not_end_a_line_and_output_is_utf8_in_any_locale():
    text = "saya\u2028suka\x85makan\x0cnasi\x1c\x00 le\u0301mak "
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = run_script(LM, "-b", TRAIN, "-t", "-", stdin=f"{text}\n\n", env=ascii_locale).stdout
    assert output.split(" ", 1)[1] == f"{text}\nother \n"
    output = run_main(LM, "-b", TRAIN, "-t", "-", "--jsonl", stdin=text).stdout
    assert len(output.splitlines()) == 1


def limit_memory_and_cpu():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))


@needs_linux
def test_input_over_each_limit_is_rejected():
    write_file("labels", "".join(f"l{i} one\nl{i} two\n" for i in range(1001)))
    write_file("words", "word\n" * 200_001)
    write_file("sentence", "a b " * 100_001)
    write_file("tags", "".join(f"w{i}\tT{i}\nx{i}\tT{i}\n\n" for i in range(3001)))
    with open("model", "wb") as file:
        file.write(b"gramtag language 2 00000000\n")
        file.truncate(600 << 20)
    for command, limit in (
        ([LM, "-b", TRAIN, "-t", "/dev/zero"], "1,000,000 characters"),
        ([LM, "-b", "labels", "--save", "out"], "limit of 1,000"),
        ([LM, "-m", "model", "-t", TEST], "512 MB"),
        ([TAG, "-b", TAGGED, "-t", "words", "--format", "tsv"], "200,000 words"),
        ([TAG, "-b", TAGGED, "-t", "sentence"], "200,000 words"),
        ([ESTIMATE, "-b", "tags"], "limit of 3,000"),
    ):
        assert limit in run_expecting_error(*command, preexec_fn=limit_memory_and_cpu)


@needs_linux
@for_identifier_and_tagger
def test_lines_of_the_maximum_length_are_processed(script, train, test):
    write_file("long", "a" * 999_999 + "/\n" + "a." * 90_000 + "/ b\n" + "ab-" * 50_000 + "@ c\n")
    options = ["--format", "text"] if script == TAG else []
    result = run_script(
        script, "-b", train, "-t", "long", *options, preexec_fn=limit_memory_and_cpu
    )
    assert result.stdout.count("\n") == 3
