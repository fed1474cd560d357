"""The least that a Python program does with a command's files, as a baseline for its overhead.

bare_loops.py txt|jsonl|csv INPUT OUTPUT     copy each record, and add a constant label
bare_loops.py compare OUTPUT GOLD            count the lines whose first fields are equal
"""

import csv
import json
import sys


def copy_lines(source, target):
    for line in source:
        target.write("en " + line)


def copy_json_lines(source, target):
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for line in source:
        record = json.loads(line)
        record["label"] = "en"
        target.write(encode(record) + "\n")


def copy_csv(source, target):
    csv.writer(target).writerows([*row, "en"] for row in csv.reader(source))


def compare_lines(output, gold):
    pairs = zip(output, gold, strict=True)
    print(sum(line.split(None, 1)[:1] == expected.split(None, 1)[:1] for line, expected in pairs))


LOOPS = {"txt": copy_lines, "jsonl": copy_json_lines, "csv": copy_csv, "compare": compare_lines}


def main(name, first_path, second_path):
    with (
        open(first_path, encoding="utf-8") as first,
        open(second_path, "r" if name == "compare" else "w", encoding="utf-8") as second,
    ):
        LOOPS[name](first, second)


if __name__ == "__main__":
    main(*sys.argv[1:])
