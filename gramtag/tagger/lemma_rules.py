"""Edit rules that turn a word form into its lemma. Regular forms share a rule."""

from difflib import SequenceMatcher
from typing import NamedTuple

from gramtag.tagger.word_variants import measure_common_prefix

MIN_STEM_LENGTH = 3  # of a stem that does not start the form; a shorter match is a coincidence


class LemmaRule(NamedTuple):
    """Optionally lower-case a form, and then replace its prefix and its suffix."""

    lowers_case: bool
    old_prefix: str
    new_prefix: str
    old_suffix: str
    new_suffix: str

    def apply(self, form: str) -> str:
        """Return the lemma of `form`, or "" if it lacks the old prefix or suffix.

        >>> rule = derive_rule("Gesagt", "sagen")
        >>> rule.apply("gefragt"), rule.apply("fragt")
        ('fragen', '')
        """
        form = form.lower() if self.lowers_case else form
        start, end = len(self.old_prefix), len(form) - len(self.old_suffix)
        if start > end or not (form.startswith(self.old_prefix) and form.endswith(self.old_suffix)):
            return ""
        return self.new_prefix + form[start:end] + self.new_suffix


def derive_rule(form: str, lemma: str) -> LemmaRule:
    """Return the rule that turns `form` into `lemma`, and retains their longest common stem."""
    lowers_case = lemma == lemma.lower()
    form = form.lower() if lowers_case else form
    start, lemma_start, length = 0, 0, measure_common_prefix(form, lemma)
    if 2 * length < min(len(form), len(lemma)):  # otherwise no other match can be longer
        match = SequenceMatcher(None, form, lemma).find_longest_match()
        if match.size >= MIN_STEM_LENGTH:
            start, lemma_start, length = match
    old_suffix, new_suffix = form[start + length :], lemma[lemma_start + length :]
    return LemmaRule(lowers_case, form[:start], lemma[:lemma_start], old_suffix, new_suffix)
