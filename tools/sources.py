"""Reading the public word lists and texts that the pretrained identifier is built from.

gramtag/models/NOTICE says where each comes from.
"""

import csv
import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# Other spellings of a tag, and varieties that other identifiers count as one language.
TAG_ALIASES = {
    "als": "sq", "az-Latn": "az", "blt-Latn": "blt-Latn", "ca-valencia": "ca", "cat": "ca",
    "ckb-Latn": "ku", "cz": "cs", "dip": "din", "fil": "tl", "fue": "ff", "fuf": "ff",
    "fuf-Adlm": "ff-Adlm", "fuq": "ff", "fuv": "ff", "hae": "om", "hau": "ha", "hnj": "hmn",
    "kmr": "ku", "kur_ara": "ckb", "lah": "pnb", "no": "nb", "nor": "nb", "quh": "qu", "quy": "qu",
    "qve": "qu", "zlm": "ms", "zlm-Arab": "ms-Arab", "aze_cyrl": "az-Cyrl", "chi_sim": "zh",
    "chi_tra": "zh-Hant", "srp_latn": "sr-Latn", "uzb_cyrl": "uz-Cyrl", "zh_cn": "zh",
    "zh_tw": "zh-Hant", "pt_br": "pt",
}  # fmt: skip
SECOND_SCRIPTS = {
    "az-Cyrl", "blt-Latn", "ff-Adlm", "jv-Java", "kab-Arab", "kab-Tfng", "ms-Arab", "sa-Gran",
    "hi-Latn", "sr-Latn", "tk-Cyrl", "ug-Latn", "uz-Cyrl", "zh-Hant",
}  # fmt: skip
# Where one source uses a tag in its own way, by collection and name.
SOURCE_SPECIFIC_TAGS = {
    ("dsl2015", "my"): "ms",
    ("dsl2015", "sr"): "sr-Latn",
    ("subtitles", "sr"): "sr-Latn",
    ("udhr", "nbl"): "nd",  # the text is Northern Ndebele, and not Southern
    ("unilex", "uz"): "uz-Cyrl",
}
EXCLUDED_SOURCES = {
    ("dsl2015", "other"),
    ("subtitles", "ka"),  # much of it is misdecoded Bulgarian
    ("subtitles", "th"),  # much of it is misdecoded
    ("tesseract", "mri"),  # it is in alphabetical order, and not by frequency
    ("tesseract-lstm", "kur"),  # a duplicate of the Sorani list
    ("tesseract-lstm", "ton"),  # much of it is Samoan
    *(("tesseract-lstm", name) for name in ("lat", "oci", "que", "tat")),  # largely boilerplate
    ("udhr", "068"),  # Welche, a dialect far from standard French
    ("udhr", "kng"),  # the text is Kituba
    ("udhr", "pcd"),  # the text is Walloon
    ("udhr", "vie_han"),  # a historical script
    ("unilex", "el-Latn-u-sd-it75"),  # Griko, which has no tag of its own
    ("wide75", "ms"),  # much of it is Indonesian
    ("wordfreq", "sh"),  # it joins three languages
    # One legal text cannot distinguish these from the major language that they resemble.
    *(("udhr", name) for name in ("032", "046", "bos_cyrl", "cnr")),
    *(("udhr", name) for name in ("cjy", "gan", "hak", "hsn", "nan", "wuu", "yue")),
}


class Source(NamedTuple):
    """One source's forms in one language, as it spells them."""

    collection: str
    name: str  # of its file, or of its label in a shared file
    tag: str  # as the collection spells it
    frequencies: Mapping[str, float]


class Language(NamedTuple):
    """A language's metadata, from LinguaMeta."""

    code: str  # of three letters
    name: str
    speaker_count: int


# Languages that LinguaMeta lacks or names ambiguously, or whose number of speakers there is a poor
# estimate of how much they are written.
METADATA_OVERRIDES = {
    "ak": Language("aka", "Akan", 11_000_000),
    "to": Language("ton", "Tongan", 100_000),
    "toi": Language("toi", "Tonga (Zambia)", 3_000_000),
    "ia": Language("ina", "Interlingua", 2_000),
    "jvn": Language("jvn", "Caribbean Javanese", 80_000),
    "la": Language("lat", "Latin", 5_000_000),
    "sa": Language("san", "Sanskrit", 25_000),
    "tl": Language("tgl", "Tagalog", 66_000_000),
    "ur": Language("urd", "Urdu", 100_000_000),
}


def read_languages(data_directory: Path) -> dict[str, Language]:
    """Return LinguaMeta's languages, by their BCP 47 tags."""
    rows = csv.DictReader(_read_lines(data_directory / "words/linguameta.tsv.xz"), delimiter="\t")
    languages = {
        row["bcp_47_code"]: Language(
            row["iso_639_3_code"],
            row["english_name"],
            int(row["estimated_number_of_speakers"] or 0),
        )
        for row in rows
    }
    return languages | METADATA_OVERRIDES


def read_web_shares(data_directory: Path) -> dict[str, float]:
    """Return each language's fraction of the pages in Common Crawl."""
    with open(data_directory / "words/web-share.tsv", encoding="utf-8") as file:
        return {
            row["language"]: float(row["share"]) for row in csv.DictReader(file, delimiter="\t")
        }


def read_sources(data_directory: Path) -> dict[str, list[Source]]:
    """Return the sources of each of the model's labels."""
    tag_by_code = {language.code: tag for tag, language in read_languages(data_directory).items()}
    sources_by_label = defaultdict(list)
    for source in chain(
        _read_word_lists(data_directory / "words"),
        _read_declarations(data_directory / "words/udhr"),
        _read_labelled_texts(data_directory / "lid"),
    ):
        if source[:2] not in EXCLUDED_SOURCES:
            tag = SOURCE_SPECIFIC_TAGS.get(source[:2]) or TAG_ALIASES.get(source.tag, source.tag)
            tag = tag if tag in SECOND_SCRIPTS else tag.partition("-")[0]
            sources_by_label[TAG_ALIASES.get(tag) or tag_by_code.get(tag, tag)].append(source)
    return dict(sorted(sources_by_label.items()))


def _read_lines(path: Path) -> list[str]:
    return lzma.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")


def _read_word_lists(directory: Path) -> Iterator[Source]:
    import wordfreq

    for path in sorted(directory.glob("unilex/*.xz")):
        rows = (line.split("\t") for line in _read_lines(path)[1:] if "\t" in line)
        tag = path.name.partition(".")[0]
        yield Source("unilex", tag, tag, {row[0]: float(row[1]) for row in rows})
    for path in sorted(directory.glob("subtitles/*.xz")):
        rows = (line.rsplit(" ", 1) for line in _read_lines(path))
        tag = path.name.rpartition("_")[0]
        yield Source("subtitles", tag, tag, {form: float(count) for form, count in rows})
    for path in sorted(directory.glob("tesseract*/*.xz")):  # these have only ranks: use Zipf's law
        frequencies = {form: 1 / (rank + 3) for rank, form in enumerate(_read_lines(path))}
        tag = path.name.partition(".")[0]
        if tag == "kur_ara":  # it has the legacy spelling, with heh for the vowel ae
            frequencies |= {
                form[:1] + form[1:].replace("\u0647", "\u06d5"): frequency
                for form, frequency in frequencies.items()
            }
        yield Source(path.parent.name, tag, tag, frequencies)
    for path in sorted(directory.glob("texts/*.xz")):
        tag = path.name.partition(".")[0]
        yield Source("texts", tag, tag, Counter(" ".join(_read_lines(path)).split()))
    for tag in sorted(wordfreq.available_languages()):
        yield Source("wordfreq", tag, tag, wordfreq.get_frequency_dict(tag, "small"))


def _read_declarations(directory: Path) -> Iterator[Source]:
    for entry in ElementTree.fromstringlist(_read_lines(directory / "index.xml.xz")):
        path = directory / f"udhr_{entry.attrib['f']}.xml.xz"
        if path.exists():
            text = " ".join(ElementTree.fromstring("\n".join(_read_lines(path))).itertext())
            forms = (form for form in text.split() if not form.casefold().startswith("[missing"))
            yield Source("udhr", entry.attrib["f"], entry.attrib["bcp47"], Counter(forms))


def _read_labelled_texts(directory: Path) -> Iterator[Source]:
    for name in "wide75", "dsl2015":
        counts_by_tag: dict[str, Counter[str]] = defaultdict(Counter)
        with open(directory / name / "train.txt", encoding="utf-8") as file:
            for line in file:
                tag, *forms = line.split()
                counts_by_tag[tag].update(forms)
        yield from (Source(name, tag, tag, counts) for tag, counts in counts_by_tag.items())
