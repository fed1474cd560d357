"""Rebuild the pretrained taggers:  python tools/build_tagger.py DATA DIRECTORY [LANGUAGE...]

Each is the default model, trained on all columns of a treebank's train and dev files. Its bytes
depend only on those files, the code, zlib's version, and the C library's `exp` and `log`.
"""

import sys
from pathlib import Path

from algorithms_2 import Tagger
from gramtag.formats.annotation import ALL_COLUMNS
from gramtag.garbage_collection import pause_garbage_collector
from gramtag.sniffing import read_tagged
from gramtag.tagger.pretrained import LANGUAGES, get_pretrained_path

TREEBANKS = {
    "de": "treebanks/de_gsd",
    "en": "pos/en_ewt",
    "es": "treebanks/es_ancora",
    "fr": "treebanks/fr_gsd",
    "id": "treebanks/id_gsd",
    "nl": "treebanks/nl_alpino",
    "pt": "treebanks/pt_porttinari",
    "ru": "treebanks/ru_gsd",
}


def find_treebank_file(data_directory: Path, language: str, part: str) -> Path:
    """Return the path of the file `part` (train, dev or test), which may be compressed."""
    path = data_directory / TREEBANKS[language] / f"{part}.conllu"
    return path if path.exists() else path.with_suffix(".conllu.xz")


@pause_garbage_collector()
def build_tagger(data_directory: Path, output_directory: Path, language: str) -> None:
    """Train the tagger for `language`, and save it under its name in gramtag/models/."""
    paths = (find_treebank_file(data_directory, language, part) for part in ("train", "dev"))
    corpus = [sentence for path in paths for sentence in read_tagged(path, column=ALL_COLUMNS)]
    Tagger.train(corpus).save(output_directory / Path(get_pretrained_path(language)).name)


if __name__ == "__main__":
    for requested_language in sys.argv[3:] or LANGUAGES:
        build_tagger(Path(sys.argv[1]), Path(sys.argv[2]), requested_language)
