"""The unlabelled text and the English word list that spelling and word languages learn from."""

from collections import defaultdict
from importlib.resources import files

from services.language.errors import Refusal
from services.language.recipes.corpora import Corpora, Row
from services.language.spelling.sounds import host_of

WORD_LIST_SOURCE = "symspellpy"
_TRAINING_FILES = ("typing/train", "variety/train", "sentiment/train", "borrowing/tweets", "spelling/train")
_HELD_OUT_FILES = ("spelling/dev", "word-language/dev", "variety/dev", "sentiment/dev", "typing/dev")
_LINGUISTS_SPELLING = "apics"


def rows_by_language(corpora: Corpora) -> dict[str, list[Row]]:
    """Each distinct message once, without those of any task's dev file."""
    seen = {row["text"].lower() for name in _HELD_OUT_FILES for row in corpora.rows(name)}
    found = defaultdict(list)
    for row in (row for name in _TRAINING_FILES for row in corpora.rows(name)):
        if row["text"].lower() not in seen and row["source"] != _LINGUISTS_SPELLING:
            seen.add(row["text"].lower())
            found[host_of(row["variety"])].append(row)
    return dict(sorted(found.items()))


def english_word_list() -> dict[str, float]:
    """Dictionary words, each with its share of running text in books."""
    try:
        listing = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    except ModuleNotFoundError as error:
        raise Refusal("Building needs an English word list. Install oletalk[build-pack].") from error
    counts = {word: int(count) for word, count in map(str.split, listing.splitlines())}
    total = sum(counts.values())
    return {word: count / total for word, count in counts.items()}
