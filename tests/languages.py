"""Language lists and weights that the accuracy tests and the benchmark share."""

import re

MAJOR = re.findall(  # the languages that every pretrained peer has
    r"\w+",
    "af ar bg bn ca cs cy da de el en es et fa fi fr gu he hi hr hu id it ja ko lt lv mk mr nb nl"
    " pa pl pt ro ru sk sl so sq sv sw ta te th tl tr uk ur vi zh",
)


def read_web_shares(data_directory):
    """Return each language's fraction of the pages in Common Crawl."""
    lines = (data_directory / "words" / "web-share.tsv").read_text("utf-8").splitlines()[1:]
    return {language: float(share) for language, share in map(str.split, lines)}
