"""Reading a training stream in memory that is proportional to its vocabulary.

Most tokens are repeats, so whitespace tokens are counted first, and each distinct one is normalized
and split into n-grams only once. Word bigrams and corrections need whole lines, but only a sample.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from zlib import crc32

from gramtag.formats.labels import LabelRegistry, TrainingPair
from gramtag.identifier.count_table import Counts
from gramtag.identifier.normalization import Normalizer
from gramtag.identifier.settings import Settings
from gramtag.identifier.tokens import PAIR, WORD, TokenType
from gramtag.identifier.validation import validate_text
from gramtag.progress import report_progress

MAX_SAMPLE_CHARACTERS = 8_000_000  # of whole lines, for all languages together
MAX_PENDING_TOKENS = 400_000  # distinct whitespace tokens that await normalization

type TextsByFrequency = Mapping[Any, list[str]]


def group_by_frequency(counts: Counts) -> TextsByFrequency:
    """Group the keys of `counts` by their values, in ascending order."""
    groups = defaultdict(list)
    for text, frequency in counts.items():
        groups[frequency].append(text)
    return dict(sorted(groups.items()))


def add_occurrences[Key](counts: Counter[Key], keys: Iterable[Key], frequency: int) -> None:
    """Add `frequency` to `counts` for each occurrence of a key in `keys`."""
    if frequency == 1:
        counts.update(keys)
    else:
        counts.update({key: frequency * count for key, count in Counter(keys).items()})


class _LanguageText:
    """A sample of one language's lines, and the word counts of its other lines."""

    def __init__(self) -> None:
        self.sample: Counter[str] = Counter()
        self.sample_length = 0  # of the distinct lines, in characters
        self.checksum_limit = 1 << 32  # a line is sampled if its checksum is below this
        self.pending_tokens: Counter[str] = Counter()
        self.word_counts: Counter[str] = Counter()

    def add_line(self, line: str, frequency: int = 1) -> None:
        """Count `line`. Sampling by checksum treats all duplicates of a line alike."""
        limit = self.checksum_limit
        if limit >> 32 or crc32(line.encode("utf-8", "surrogatepass")) < limit:
            self.sample_length += 0 if line in self.sample else len(line)
            self.sample[line] += frequency
        else:
            add_occurrences(self.pending_tokens, line.split(), frequency)

    def reduce_sample(self) -> None:
        """Move a quarter of the sample to the pending tokens."""
        lines, self.sample, self.sample_length = self.sample, Counter(), 0
        self.checksum_limit = self.checksum_limit * 3 // 4
        for line, frequency in lines.items():
            self.add_line(line, frequency)

    def flush_pending_tokens(self, normalize: Normalizer) -> None:
        """Normalize the pending tokens into `word_counts`, in batches for speed."""
        for frequency, tokens in group_by_frequency(self.pending_tokens).items():
            possible_addresses = [token for token in tokens if not token.isalpha()]
            for batch in filter(str.isalpha, tokens), possible_addresses:
                add_occurrences(self.word_counts, normalize(" ".join(batch)).split(), frequency)
        self.pending_tokens.clear()


class TrainingCorpus:
    """Each language's normalized training text, in label order."""

    def __init__(
        self,
        pairs: Iterable[TrainingPair],
        settings: Settings,
        normalize: Normalizer,
        existing_labels: Iterable[str] = (),  # whose spellings take precedence
    ) -> None:
        self._settings, self._normalize = settings, normalize
        registry = LabelRegistry()
        texts: dict[str, _LanguageText] = defaultdict(_LanguageText)
        unchecked_length = 0
        for key, text in registry.register_pairs(pairs):
            if isinstance(text, str):
                texts[key].add_line(normalize.strip_markup(validate_text(text)))
            else:
                texts[key].pending_tokens.update(text)
            unchecked_length += len(text)
            if unchecked_length > MAX_SAMPLE_CHARACTERS // 8:
                unchecked_length = 0
                self._enforce_memory_limit(list(texts.values()))
        self._enforce_memory_limit(list(texts.values()))

        self.words: dict[str, TextsByFrequency] = {}  # every normalized whitespace token
        self.lines: dict[str, Counter[str]] = {}  # the normalized sample
        labels = registry.resolve_names(existing_labels)
        for key, label in labels.items():
            report_progress("normalizing", len(self.words), len(labels))
            self._add_language(label, texts.pop(key))

    def _enforce_memory_limit(self, texts: list[_LanguageText]) -> None:
        """Bound the sample and the pending tokens. N-grams that span words need every line."""
        while (
            self._settings.within_words
            and sum(text.sample_length for text in texts) > MAX_SAMPLE_CHARACTERS
        ):
            max(texts, key=lambda text: text.sample_length).reduce_sample()
        while sum(len(text.pending_tokens) for text in texts) > MAX_PENDING_TOKENS:
            largest = max(texts, key=lambda text: len(text.pending_tokens))
            largest.flush_pending_tokens(self._normalize)

    def _add_language(self, label: str, text: _LanguageText) -> None:
        text.flush_pending_tokens(self._normalize)
        self.lines[label] = Counter()
        for line, frequency in text.sample.items():
            self.lines[label][self._normalize(line)] += frequency
        for frequency, lines in group_by_frequency(self.lines[label]).items():
            add_occurrences(text.word_counts, " ".join(lines).split(), frequency)
        self.words[label] = group_by_frequency(text.word_counts)

    def iter_texts(self, token_type: TokenType) -> Iterator[tuple[str, TextsByFrequency]]:
        """Yield each language with the texts from which its tokens of `token_type` are taken."""
        for language, words in self.words.items():
            if token_type == WORD or (token_type != PAIR and self._settings.within_words):
                yield language, {frequency: [" ".join(group)] for frequency, group in words.items()}
            else:
                yield language, group_by_frequency(self.lines[language])
