"""A language identifier and a hidden Markov model tagger, each with pretrained models.

>>> import gramtag
>>> gramtag.identify("Bonjour tout le monde")
'fr'
>>> gramtag.Tagger.load().tag("We book tables.")
[('We', 'PRON'), ('book', 'VERB'), ('tables', 'NOUN'), ('.', 'PUNCT')]

Each name is imported on first use, so `import gramtag` loads no model and no script.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "InputError",
    "LanguageIdentifier",
    "Prediction",
    "Tagger",
    "Token",
    "identify",
    "predict",
    "read_tagged",
]
__version__ = "0.4.0"

if TYPE_CHECKING:
    from algorithms_2 import Tagger
    from gramtag.errors import InputError
    from gramtag.formats.annotation import Token
    from gramtag.identifier.classifier import LanguageIdentifier, identify, predict
    from gramtag.identifier.scores import Prediction
    from gramtag.sniffing import read_tagged
else:
    _MODULE_BY_NAME = {
        "InputError": "gramtag.errors",
        "LanguageIdentifier": "gramtag.identifier.classifier",
        "Prediction": "gramtag.identifier.scores",
        "Tagger": "algorithms_2",
        "Token": "gramtag.formats.annotation",
        "identify": "gramtag.identifier.classifier",
        "predict": "gramtag.identifier.classifier",
        "read_tagged": "gramtag.sniffing",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'gramtag' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_MODULE_BY_NAME[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
