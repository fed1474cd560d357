"""The pretrained taggers: their languages and their files."""

import os
import re

from gramtag.errors import InputError
from gramtag.formats.model_file import MODEL_DIRECTORY, PRETRAINED_MODEL_NAME
from gramtag.formats.paths import FilePath

LANGUAGES = ("de", "en", "es", "fr", "id", "nl", "pt", "ru")
DEFAULT_LANGUAGE = "en"
PRETRAINED_NAMES = (*LANGUAGES, PRETRAINED_MODEL_NAME)
LANGUAGE_CODE = re.compile("[A-Za-z]{2}")


def get_pretrained_path(language: str) -> str:
    """Return the path of the pretrained tagger for `language`."""
    return os.path.join(MODEL_DIRECTORY, f"tagger-{language}.model")


def is_shadowing(path: FilePath | None) -> bool:
    """Return True if `path` names both a pretrained tagger and a file, which takes precedence."""
    return path in PRETRAINED_NAMES and os.path.isfile(str(path))


def resolve_tagger_path(path: FilePath | None) -> FilePath:
    """Return `path`, unless it is None, or is `default` or a language and no file has that name."""
    if path is None:
        return get_pretrained_path(DEFAULT_LANGUAGE)
    if path not in LANGUAGES and LANGUAGE_CODE.fullmatch(str(path)) and not os.path.exists(path):
        raise InputError(f"{path}: no such file; the pretrained taggers are {', '.join(LANGUAGES)}")
    if path not in PRETRAINED_NAMES or is_shadowing(path):
        return path
    return get_pretrained_path(DEFAULT_LANGUAGE if path == PRETRAINED_MODEL_NAME else str(path))
