"""Splitting prose into sentences and words, and tagging it."""

import json
import random
from functools import lru_cache

import pytest
from conftest import EVAL, TAG, TAGGED, build_treebank, read_file, run_script, write_file

import HMM
from algorithms_2 import Tagger, main
from gramtag.formats.multiwords import iter_tokens
from gramtag.formats.unicode import strip_invisible
from gramtag.sniffing import read_tagged
from gramtag.tagger.tokenizer import Tokenizer

FILLER_WORDS = " ".join(f"w{i}" for i in range(300))


@pytest.mark.parametrize(
    ("lexicon", "line", "words"),
    [
        ("", "The dog barks.", "The dog barks ."),
        ("n't 's", "Don't, it’s Al's!", "Do n't , it ’s Al 's !"),
        ("don't", "I don't.", "I don't ."),
        ("l'", "l'homme", "l' homme"),
        ("no. no", "No. 5 said no.", "No. 5 said no ."),
        ("", '"Wait..." (in the U.S., 3.5%)', '" Wait ... " ( in the U.S. , 3.5 % )'),
        ("", "1,000 at 10:30, see http://a.org/b.", "1,000 at 10:30 , see http://a.org/b ."),
        ("- a b", "well-known a@b-c.org", "well - known a@b-c.org"),
        ("- long-term", "well-known", "well-known"),
        ("ka:n ta'", "(ka:n), ta' ነው።", "( ka:n ) , ta' ነው ።"),
        ("'s no. no", 'Inc.\'s U.S.-backed "no."', 'Inc. \'s U.S.-backed " no . "'),
        ("např.", "napr\u030c. a", "napr\u030c. a"),
        ("'d 've", "I'd've", "I 'd 've"),
        ("! !!", "No!!! Why?!", "No !!! Why ?!"),
        ("!", "No!!! Well...", "No ! ! ! Well ..."),
        ("", "👍🏽❤️👨‍👩‍👧🇫🇷🇩🇪 ok👍", "👍🏽 ❤️ 👨‍👩‍👧 🇫🇷 🇩🇪 ok 👍"),
        ("", "won\xadder\xadful :-) a...@b.org", "won\xadder\xadful :-) a...@b.org"),
        (
            f"- re-a re-b re-c 1-2 3-4 5-6 {FILLER_WORDS}",
            "re-do to-do 7-8 7-89",
            "re-do to - do 7-8 7 - 89",
        ),
        ("", "@some_one: #topic, #1 a@b", "@some_one : #topic , # 1 a@b"),
        ("- a", "(example.org/a-b?c=1). km/h", "( example.org/a-b?c=1 ) . km / h"),
        ("3, 3", "Take 3, or .5 now", "Take 3 , or .5 now"),
        ("", "a+b@c.org FTP://x.org/a_(b).", "a+b@c.org FTP://x.org/a_(b) ."),
        ("", "[a](https://x.org/a),b", "[ a ] ( https://x.org/a ) , b"),
        ("d' aujourd'hui", "d'aujourd'hui", "d' aujourd'hui"),
        ("3. 3", "3. Take 3.", "3. Take 3 ."),
        (". R", "R. Li", "R . Li"),
        ("", "தமிழ், हिन्दी।", "தமிழ் , हिन्दी ।"),
    ],
)
def test_prose_is_split_as_the_lexicon_was(lexicon, line, words):
    assert Tokenizer(lexicon.split())(line) == words.split()


def test_fused_frequent_pair_is_split():
    tagger = Tagger.train([[("I", "PRON"), ("can", "AUX"), ("not", "PART")]] * 20)
    assert Tagger.train([[("be", "AUX"), ("an", "DET")]] * 20).split("bean") == ["bean"]
    assert tagger.split("I cannot, Cannot notcan") == [
        "I",
        "can",
        "not",
        ",",
        "Can",
        "not",
        "notcan",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "Dogs bark.|Cats sleep!|Why?",
        'He said "Go."|She went.',
        '"Why?" he asked.',
        "Ask Mr. Li in the U.S. today.|Then go.",
        "dogs bark.|cats sleep.",
        "1. Mix it... and bake it.",
        "Il dit : « Oui. »|Puis il part.",
        "It was 1, 2, 3, 4, 5, 6, 7, 8.|We won.",
        "वह आया।|मैं गया।",
    ],
)
def test_prose_is_split_into_sentences(line):
    sentences = Tokenizer(["Mr."]).split_sentences(line.replace("|", " "))
    assert ["".join(words) for words in sentences] == line.replace(" ", "").split("|")


def test_tokens_contain_every_non_space_character():
    rng = random.Random(0)
    tokenizers = (
        Tokenizer(["-", "n't", "'s", "a.", "a'", "!"], {"ab": ["a", "b"]}, ["B"]),
        Tokenizer([]),
    )
    fragments = [
        "a",
        "b",
        "B",
        "1",
        "n't",
        "www.",
        "http://",
        *" .-'’,/@#[]\u200b\"!?:)İß\t\xa0\xad\u0301👍🏽🇫\u200d",
    ]
    for _ in range(6000):
        line = "".join(rng.choices([*fragments, chr(rng.randrange(0x3100))], k=rng.randint(0, 9)))
        sentences = rng.choice(tokenizers).split_sentences(line)
        words = [span.token for sentence in sentences for span in iter_tokens(sentence)]
        assert " ".join(words).split() == words
        assert "".join(words) == "".join(filter(strip_invisible, line.split()))


PROSE = "We don't know. The dog barks!\n\nCats sleep.\n"


def tag_prose(*flags, text=PROSE):
    """Tag `text` in process, and return the output."""
    flags = flags if "-o" in flags else (*flags, "-o", "output")
    assert main(["-b", str(TAGGED), "-t", str(write_file("input", text)), *flags]) == 0
    return read_file(flags[flags.index("-o") + 1])


def test_text_output_preserves_lines_and_other_formats_split_sentences(tagger):
    lines = [" ".join(map("/".join, tagger.tag(line))) for line in PROSE.splitlines()]
    assert tag_prose().splitlines() == lines
    assert [len(json.loads(line)["words"]) for line in tag_prose("--jsonl").splitlines()] == [
        5,
        4,
        0,
        3,
    ]
    for name, end in ("out.tsv", "\n\n"), ("out.ptg", "###/###\n"), ("out.conllu", "\n\n"):
        tag_prose("-o", name)
        assert read_file(name).count(end) == 3
        assert [pair for sentence in read_tagged(name) for pair in sentence] == tagger.tag(PROSE)
    assert len(tagger.probabilities(PROSE)) == 12


def test_conllu_from_prose_records_text_and_spacing():
    tag_prose("-o", "out.conllu", text="Go.  We don't know.\n")
    assert read_file("out.conllu").split("\n\n")[1].split("\n") == [
        "# sent_id = 1-2",
        "# text = We don't know.",
        "1\tWe\t_\tPRON\t_\t_\t_\t_\t_\t_",
        "2\tdo\t_\tAUX\t_\t_\t_\t_\t_\tSpaceAfter=No",
        "3\tn't\t_\tPART\t_\t_\t_\t_\t_\t_",
        "4\tknow\t_\tVERB\t_\t_\t_\t_\t_\tSpaceAfter=No",
        "5\t.\t_\tPUNCT\t_\t_\t_\t_\t_\t_",
    ]


@pytest.mark.parametrize(
    "text", ["TCP/IP I/O errors", "and/or km/h", "Dogs bark.\nCats sleep.", "Hello.", "Hi!\nGo."]
)
def test_prose_is_never_detected_as_tagged_text(text):
    words = [token.rpartition("/")[0] for token in tag_prose(text=text).split()]
    assert "".join(words) == "".join(text.split())
    assert len(words) > len(text.split())


def test_prose_can_be_forced_and_a_soft_hyphen_hides_no_word(tagger):
    assert tag_prose("--format", "prose", text="dog/NOUN").count("/") == 4
    assert tagger.probabilities(["bo\xadok"]) == tagger.probabilities(["book"])


@pytest.mark.parametrize(
    "sentences",
    [
        "Pick a city , e.g. Paris .",
        "See Fig. 3 .",
        "I have a dog . | 3 cats left .",
        "She left the U.S. | Her son stayed .",
        "She joined the U.S. Army with Mr. Brown .",
        "It is fast .~[~1~] | Its rival is not .",
        "It was late .~|~The shop shut .",
        "Use java.util.List on Amazon.Com .",
        "Andrews and the plumbers keep their wits .",
        "They can~not go , and Al~'s dogs do~n't .",
    ],
)
def test_pretrained_tagger_tokenizes_english(sentences):
    line = sentences.replace("~|~", "").replace(" | ", " ").replace("~", "")
    line = line.replace(" .", ".").replace(" ,", ",")
    expected = [sentence.split() for sentence in sentences.replace("~", " ").split("|")]
    assert load_pretrained_tagger().split.split_sentences(line) == expected


@lru_cache
def load_pretrained_tagger():
    return Tagger.load()


def test_the_command_tags_standard_input_with_no_training():
    for flags in [], ["-m", "default"], ["--beam", 0]:
        out = run_script(TAG, *flags, stdin="We book a table.\n").stdout
        assert out == "We/PRON book/VERB a/DET table/NOUN ./PUNCT\n"
    assert "needs -b" in run_script(TAG, "--classic", status=2).stderr


FRENCH = build_treebank(
    *["Il/N va/V au=à/P+le/D marché/N du=de/P+le/D village/N ./X"] * 2,
    *["Des/D gens/N des=de/P+les/D villes/N jusqu'/P ici/N"] * 2,
    "des=de/P+les/D du/D pain/N Ses=se/N+s/X ses/D ses/D Al's=Al/N+'s/X",
    "Il/N va/V ./X",  # which classic Baum-Welch holds out
)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("au marché du village", "à le marché de le village"),
        ("Au bord, AU LAC, jusqu'au", "À le bord , À LE LAC , jusqu' à le"),
        ("Des gens des villes", "Des gens de les villes"),
        ("Ses amis", "Ses amis"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"settings": HMM.CLASSIC, "raw": [["Il", "jusqu'"]]}])
def test_a_token_is_split_as_training_most_often_did(line, words, options):
    Tagger.train(read_tagged(write_file("train.conllu", FRENCH)), **options).save("model")
    assert Tagger.load("model").split(line) == words.split()


def test_single_split_of_a_frequent_suffix_is_an_annotation_error():
    plurals = " ".join(f"w{i}s/N" for i in range(60))
    corpus = build_treebank(plurals, "cats=cat/N+s/P", *["lets=let/V+s/P"] * 3, "gonna=gon/V+na/P")
    split = Tagger.train(read_tagged(write_file("train.conllu", corpus))).split
    assert split("cats lets gonna") == ["cats", "let", "s", "gon", "na"]


def test_conllu_gets_a_range_line_for_a_multiword_token():
    train, line = write_file("train.conllu", FRENCH), "Il va au, Bo's.\n"
    assert "à/P le/D" in run_script(TAG, "-b", train, stdin=line).stdout
    run_script(TAG, "-b", train, "-o", "out.conllu", stdin=line)
    rows = [row.split("\t") for row in read_file("out.conllu").strip().split("\n")]
    assert rows[1] == ["# text = " + line.strip()]
    assert [" ".join([*row[:2], row[9]]) for row in rows[4:]] == [
        "3-4 au SpaceAfter=No",
        "3 à _",
        "4 le _",
        "5 , _",
        "6-7 Bo's SpaceAfter=No",
        "6 Bo _",
        "7 's _",
        "8 . _",
    ]
    assert run_script(EVAL, "out.conllu", "out.conllu", "--aligned").stdout.startswith(
        "aligned F1: 100"
    )


def test_wrapped_prose_is_tagged_as_its_paragraphs_are():
    wrapped = "We don't\nknow. The well-\n  known dog\nbarks!\n\n\nCats\nsleep.\n"
    unwrapped = "We don't know. The well-known dog barks!\n\n\nCats sleep.\n"
    assert tag_prose("--format", "wrapped", text=wrapped) == tag_prose(text=unwrapped)
    tag_prose("--format", "wrapped", "-o", "out.conllu", text=wrapped)
    texts = [line[9:] for line in read_file("out.conllu").splitlines() if line.startswith("# text")]
    assert texts == ["We don't know.", "The well-known dog barks!", "Cats sleep."]
