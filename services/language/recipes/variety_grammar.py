"""Plain English rewritten by rule into the Caribbean varieties, which have little text of their own.

Each stands beside its original, so a model learns the grammar that differs and not the topic. The rules are
model-written, and no speaker has checked them.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from services.language.data import written
from services.language.recipes.corpora import Row
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

REWRITTEN = "rule-rewritten"

_SOURCES = ("common-voice", "hc-twitter", "injongo")
_LENGTHS = range(3, 11)
_MIN_VERB_USES = 4
_RESPELT = 0.6
_BEFORE_A_VERB = frozenset(["will", "can't", "don't", "didn't", "doesn't", "i'll", "could", "should"])
_NOT_VERBS = re.compile(
    "not|never|always|also|just|even|ever|still|you|i|we|they|he|she|it|the|a|all|to|and|that|this|lol"
    "|.*ly|.*ed"
    "|be|have|do|like|got|get|want|know|think|mean|need|love|hope|guess|thank|go|see"  # these name no habit
)
_SUBJECT = r"\b(i|you|he|she|we|they)"
_BE = r"(?:'m|'re|'s| am| are| is)"
_LOOKS_CREOLE = re.compile(rf"\bdoes\b|\bit have\b|{_SUBJECT} go\b")
_PLAIN_DOES_AND_GO = [
    (re.compile(r"\b(he|she) (?:did|made|took|finished|kept|had) (his|her|the|a|it|not)\b"), r"\1 does \2"),
    (re.compile(r"\b(i|we|they) (?:went|came|walked) (to|there|home|back|for|with|on|in)\b"), r"\1 go \2"),
]


class Grammar(NamedTuple):
    """A variety's `grammar.toml`."""

    sentences: int
    least_changes: int
    """How many it takes for a sentence to stop being plain English."""
    rules: list[list[str]]
    """Patterns and their replacements, with `|` between choices. At least one must apply."""
    spellings: str


def rewritten_rows(rows: Sequence[Row]) -> list[Row]:
    """Rewritten sentences, their originals, and the English that is most easily taken for a creole."""
    rng = random.Random(0)
    english = [words(row["text"]) for row in rows if row["variety"] == ENGLISH and row["source"] in _SOURCES]
    verbs = _verbs(english)
    sentences = sorted({" ".join(found) for found in english if len(found) in _LENGTHS})
    labelled = {sentence: ENGLISH for sentence in sentences if _LOOKS_CREOLE.search(sentence)}
    for pattern, replacement in _PLAIN_DOES_AND_GO:
        labelled |= {pattern.sub(replacement, found): ENGLISH for found in filter(pattern.search, sentences)}
    for variety, file in written("grammar.toml").items():
        grammar = Grammar(**file)
        rng.shuffle(sentences)
        pairs = _rewritten(sentences, grammar, verbs, rng)
        for original, text in islice(pairs, grammar.sentences):
            labelled |= {original: ENGLISH, text: variety}
    return [{"text": text, "variety": variety, "source": REWRITTEN} for text, variety in labelled.items()]


def _verbs(sentences: Sequence[list[str]]) -> str:
    uses = Counter(
        word for found in sentences for before, word in pairwise(found) if before in _BEFORE_A_VERB
    )
    verbs = (word for word, count in uses.items() if count >= _MIN_VERB_USES and word.isalpha())
    return "|".join(sorted(word for word in verbs if not _NOT_VERBS.fullmatch(word)))


def _rewritten(
    sentences: Sequence[str], grammar: Grammar, verbs: str, rng: random.Random
) -> Iterator[tuple[str, str]]:
    rules = [
        (
            re.compile(old.replace("<subject>", _SUBJECT).replace("<be>", _BE).replace("<verb>", verbs)),
            new.split("|"),
        )
        for old, new in grammar.rules
    ]
    pairs = [pair.split("=") for pair in grammar.spellings.split()]
    for sentence in sentences:
        text, changes = sentence, 0
        for pattern, choices in rules:
            text, count = pattern.subn(rng.choice(choices), text)
            changes += count
        if not changes:
            continue
        # Trinidadians often keep standard spelling, and then only the grammar shows.
        standard = grammar.least_changes == 1 and rng.random() > _RESPELT
        spellings = {} if standard else {old: new for old, new in pairs if rng.random() < _RESPELT}
        changes += sum(word in spellings for word in text.split())
        if changes >= grammar.least_changes:
            yield sentence, " ".join(spellings.get(word, word) for word in text.split())
