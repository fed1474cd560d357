"""Profiles: how the pretrained model classifies the training lines of a user's language W.

They let the pretrained model vouch for a text, without any names for the user's labels.

    q(X | text)   the pretrained posterior that the text is in X, or only resembles X
    profile(X)    the mean of q over W's training lines, divided by its maximum
    agreement     the sum over X of  q(X | text) * profile(X) ** 1.5
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import repeat

type Posterior = Mapping[str, float]  # by pretrained language, with or without RESEMBLANCE_PREFIX

RESEMBLANCE_PREFIX = "~"
PROFILE_EXPONENT = 1.5  # so that a few mislabelled training lines contribute little


def compute_profile(posteriors: Iterable[Posterior]) -> dict[str, float]:
    """Return the mean of `posteriors`, divided by its maximum.

    >>> compute_profile([{"ms": 0.9, "id": 0.1}, {"ms": 0.7, "id": 0.3}])
    {'id': 0.25, 'ms': 1.0}
    """
    totals: dict[str, float] = defaultdict(float)
    for posterior in posteriors:
        for language, probability in posterior.items():
            totals[language] += probability
    maximum = max(totals.values(), default=1)
    rounded = {language: round(totals[language] / maximum, 3) for language in sorted(totals)}
    return {language: value for language, value in rounded.items() if value}


def compute_agreement_weights(profile: Posterior) -> dict[str, float]:
    """Return each key's weight. X in `profile` also accepts "resembles X", but not the reverse.

    >>> compute_agreement_weights({"ms": 1.0, "~id": 0.25})
    {'ms': 1.0, '~id': 0.125, '~ms': 1.0}
    """
    values = dict(profile)
    for key, value in profile.items():
        resemblance = RESEMBLANCE_PREFIX + key.removeprefix(RESEMBLANCE_PREFIX)
        values[resemblance] = max(value, values.get(resemblance, 0.0))
    return {key: value**PROFILE_EXPONENT for key, value in values.items()}


def compute_agreement(posterior: Posterior, weights: Mapping[str, float]) -> float:
    """Return how well a text's `posterior` matches one profile's `weights`, from 0 to 1."""
    if not posterior or not weights:  # two scripts that the pretrained model lacks agree
        return float(not posterior and not weights)
    return math.sumprod(posterior.values(), map(weights.get, posterior, repeat(0.0)))
