"""The prose of a Wikipedia dump, without its markup."""

import bz2
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from gensim.corpora.wikicorpus import extract_pages, filter_wiki

from services.language.errors import Refusal

_ARTICLES = ("0",)
_LEAST_WORDS = 4
# gensim knows the English names for files and categories only, and leaves the cells of tables.
_NAMESPACED_LINK = re.compile(r"\[\[[^\[\]|:\n]{1,40}:(?:[^\[\]]|\[\[[^\[\]]*+\]\])*+\]\]")
_NOT_PROSE = re.compile(r"^\s*(?:[=|!]|\{\|).*|__[A-Z]+__", re.MULTILINE)
_EMPHASIS = re.compile(r"''+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def sentences_in(dump: Path) -> Iterator[str]:
    """From a `pages-articles` file, as XML or compressed with bzip2. A redirect is too short to count."""
    try:
        with bz2.open(dump) if dump.suffix.lower() == ".bz2" else dump.open("rb") as file:
            for _title, markup, _id in extract_pages(file, _ARTICLES):
                if not markup.startswith("#"):
                    yield from _sentences(markup)
    except (ParseError, ValueError, AttributeError, EOFError, MemoryError) as error:
        raise Refusal(
            f"{dump} is not a whole MediaWiki dump. Give a pages-articles.xml.bz2 file, or download it again."
        ) from error
    except OSError as error:
        raise Refusal(f"{dump} cannot be read: {error.strerror or error}. Check the file.") from error


def _sentences(markup: str) -> Iterator[str]:
    text = filter_wiki(_NAMESPACED_LINK.sub("", _NOT_PROSE.sub("", markup)), simplify_links=True)
    for sentence in _SENTENCE_END.split(_EMPHASIS.sub("", text)):
        if len(sentence.split()) >= _LEAST_WORDS:
            yield sentence
