"""Rule-based romanization of Russian and Hindi words, as people type them in chat.

Neither has one informal standard, so each function returns weighted variants.
"""

import re
import unicodedata

_RUSSIAN_COMMON = dict(zip("абвгдезиклмнопрстуфыэ", "abvgdeziklmnoprstufye", strict=True))
_RUSSIAN_COMMON |= {"ж": "zh", "ч": "ch", "ш": "sh", "ъ": "", "ь": ""}
RUSSIAN_SCHEMES = [  # each with its weight
    (0.5, {"ё": "e", "й": "y", "х": "h", "ц": "ts", "щ": "sh", "ю": "yu", "я": "ya"}),
    (0.2, {"ё": "yo", "й": "i", "х": "kh", "ц": "ts", "щ": "shch", "ю": "yu", "я": "ya"}),
    (0.2, {"ё": "e", "й": "j", "х": "h", "ц": "c", "щ": "sch", "ю": "ju", "я": "ja"}),
    (0.1, {"ё": "e", "й": "i", "х": "x", "ц": "c", "щ": "sh", "ю": "u", "я": "ya", "ы": "i"}),
]
_RUSSIAN_TABLES = [
    (weight, str.maketrans(_RUSSIAN_COMMON | scheme)) for weight, scheme in RUSSIAN_SCHEMES
]

_CONSONANTS = (
    "k kh g gh n ch ch j jh n t th d dh n t th d dh n n p ph b bh m y r r l l l v sh sh s h"
)
HINDI_CONSONANTS = dict(zip(map(chr, range(0x915, 0x93A)), _CONSONANTS.split(), strict=True))
HINDI_CONSONANTS |= {"ज़": "z", "फ़": "f", "ड़": "d", "ढ़": "dh"}  # with a nukta
# Each independent vowel and its vowel sign. Capitals are long vowels.
_VOWELS = "अ:a आा:A इि:i ईी:I उु:u ऊू:U ऋृ:ri एे:e ऐै:ai ओो:o औौ:au ऑॉ:o"
HINDI_VOWELS = {
    letter: entry.partition(":")[2]
    for entry in _VOWELS.split()
    for letter in entry.partition(":")[0]
}
INHERENT_VOWEL, VIRAMA, NASALS = "@", "\u094d", "\u0901\u0902"
_HINDI_UNIT = re.compile("([\u0915-\u0939]\u093c?)([\u093e-\u094d]?)|(.)")


def romanize_russian(word: str) -> list[tuple[float, str]]:
    """Return (weight, spelling) for each scheme.

    >>> [spelling for _, spelling in romanize_russian("хорошая")]
    ['horoshaya', 'khoroshaya', 'horoshaja', 'xoroshaya']
    """
    return [(weight, word.translate(table)) for weight, table in _RUSSIAN_TABLES]


def romanize_hindi(word: str) -> list[tuple[float, str]]:
    """Return (weight, spelling) with single long vowels, and with doubled ones.

    >>> [romanize_hindi(word)[0][1] for word in ["करना", "नहीं", "में"]], romanize_hindi("यार")[1]
    (['karna', 'nahi', 'mein'], (0.4, 'yaar'))
    """
    phonemes = []
    for consonant, sign, letter in _HINDI_UNIT.findall(unicodedata.normalize("NFD", word)):
        if consonant:
            phonemes.append(HINDI_CONSONANTS.get(consonant) or HINDI_CONSONANTS[consonant[0]])
            if sign != VIRAMA:
                phonemes.append(HINDI_VOWELS.get(sign, INHERENT_VOWEL))
        else:
            phonemes.append("N" if letter in NASALS else HINDI_VOWELS.get(letter, letter))
    spelling = "".join(_delete_schwas(phonemes)).replace(INHERENT_VOWEL, "a")
    spelling = re.sub("eN$", "ein", re.sub("IN$", "I", spelling))
    doubled = re.sub("A(?=.)", "aa", re.sub("I(?=.)", "ee", re.sub("U(?=.)", "oo", spelling)))
    return [(0.6, spelling.lower().replace("va", "wa")), (0.4, doubled.lower())]


def _delete_schwas(phonemes: list[str]) -> list[str]:
    """Delete the inherent vowel at the end of a word, and in the context vowel-C_C-vowel."""
    vowels = {INHERENT_VOWEL, *HINDI_VOWELS.values()}
    if len(phonemes) > 2 and phonemes[-1] == INHERENT_VOWEL:
        phonemes = phonemes[:-1]
    for index in range(len(phonemes) - 3, 2, -1):
        pattern = [phoneme in vowels for phoneme in phonemes[index - 2 : index + 3]]
        if phonemes[index] == INHERENT_VOWEL and pattern == [True, False, True, False, True]:
            phonemes = phonemes[:index] + phonemes[index + 1 :]
    return phonemes
