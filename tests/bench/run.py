"""Accuracy, CPU time and peak memory beside the peers:  tox -e bench [-- SECTION...]

Every measurement is a new process, so every cache starts empty. It runs on Linux only.
"""

import contextlib
import subprocess
import sys
import tempfile

import harness_sections
import identifier_sections
import speed_section
import tagger_sections
from measurement import WIDE75

SECTIONS = {
    "pretrained_accuracy": identifier_sections.report_pretrained_accuracy,
    "trained_accuracy": identifier_sections.report_trained_accuracy,
    "speed": speed_section.report_speed,
    "cold_cache": identifier_sections.report_cold_cache,
    "identifier_training": identifier_sections.report_training,
    "identifier_stream": identifier_sections.report_stream,
    "identifier_commands": identifier_sections.report_commands,
    "tagger_accuracy": tagger_sections.report_accuracy,
    "spans": tagger_sections.report_span_f1,
    "tagger_speed": tagger_sections.report_speed,
    "baum_welch": tagger_sections.report_baum_welch,
    "tagger_commands": tagger_sections.report_commands,
    "large_tagsets": tagger_sections.report_large_tagsets,
    "morphology": tagger_sections.report_morphology,
    "scoring": harness_sections.report_scoring,
    "scaling": harness_sections.report_scaling,
}


def main(names):
    if not WIDE75.is_dir():
        sys.exit(f"GRAMTAG_DATA must name the directory of corpora: {WIDE75} does not exist")
    for name in names:
        if name not in SECTIONS:
            sys.exit(f"unknown section {name!r}; the sections are {', '.join(SECTIONS)}")
    if len(names) == 1:
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            SECTIONS[names[0]]()
        return
    # A child inherits its parent's peak memory, so each section has a parent process of its own.
    failed = [name for name in names if subprocess.call([sys.executable, __file__, name])]
    if failed:
        sys.exit(f"failed sections: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or list(SECTIONS))
