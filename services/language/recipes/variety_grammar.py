"""Plain English rewritten by rule into the Caribbean varieties, which have little text of their own.

Each stands beside its original, so a model learns the grammar that differs and not the topic. The rules are
model-written, and no speaker has checked them.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from services.language.recipes.corpora import Row
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

REWRITTEN = "rule-rewritten"

_SOURCES = ("common-voice", "hc-twitter", "injongo")
_SENTENCES = {"trf": 5000, "jam": 1200, "gyn": 600}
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


class Rules(NamedTuple):
    grammar: list[tuple[str, str]]
    """At least one of these must apply. `|` parts the choices in a replacement."""
    spellings: str
    least: int
    """How many changes it takes for a sentence to stop being plain English."""


_RULES = {
    "trf": Rules(
        [
            (
                rf"{_SUBJECT}(?:'ll| will|{_BE} going to|{_BE} gonna) (VERB|be|have|get|see|know)\b",
                r"\1 go \2",
            ),
            (r"\b(he|she|it) (always |usually |only )?(VERB|get|go|like)e?s\b", r"\1 does \2\3"),
            (r"\b(i|we|they|people) (always |usually |only |)(VERB|get)\b", r"\1 does \2\3"),
            (rf"{_SUBJECT}{_BE} (always|usually) ", r"\1 does be |\1 does \2 be "),
            (r"\b(?:there(?:'s| is| are)|(?<![a-z] )(?:is|are) there) ", "it have "),
            (rf"{_SUBJECT}(?:{_BE} not| isn't| aren't| didn't| haven't| hasn't)\b", r"\1 eh|\1 eh|\1 ent"),
            (r"\b(?:don't|doesn't|do not|does not)\b", "doh"),
            (r"\b(?:can't|cannot)\b", "cyah|cyar|cya"),
            (rf"\b(he|she|we|they){_BE} (\w+ing|so|too|here|home|in)\b", r"\1 \2"),
        ],
        "i=ah you=yuh your=yuh my=meh me=meh the=de the=d that=dat this=dis they=dey them=dem there=dey "
        "what=wha thing=ting with=wit for=fuh very=real really=real",
        1,
    ),
    "jam": Rules(
        [
            (rf"{_SUBJECT}(?:{_BE} going to|{_BE} gonna)\b", r"\1 a go|\1 ago|\1 a guh"),
            (rf"{_SUBJECT}{_BE} not\b", r"\1 nah|\1 nuh"),
            (rf"{_SUBJECT}{_BE} (\w{{3,}})ing\b", r"\1 a \2"),
            (r"\b(?:don't|doesn't|do not|does not)\b", "nuh"),
            (r"\b(?:didn't|did not)\b", "neva|never"),
            (r"\b(?:can't|cannot)\b", "cyaa|cyaan|caan"),
            (r"\b(?:have|has) to\b", "haffi"),
            (r"\bto (VERB|be|get|see|know)\b|\bfor\b", r"fi \1"),
            (r"\b(?:i'm|i|my|me)\b", "mi"),
        ],
        "you=yuh you=yu your=yuh the=di that=dat this=dis they=dem them=dem he=him there=deh what=weh "
        "want=waan with=wid in=inna on=pon little=likkle make=mek take=tek say=seh we=wi",
        2,
    ),
    "gyn": Rules(
        [
            (rf"{_SUBJECT}(?:'ll| will|{_BE} going to)\b", r"\1 gon|\1 gun"),
            (r"\b(?:don't|doesn't|didn't|do not|does not)\b", "na"),
            (r"\b(?:have|has) to\b", "gat fuh|gaffo"),
            (r"\b(?:we|us|our)\b", "abee|awee"),
        ],
        "i=me my=me you=ayo you=yuh the=de that=da this=dis they=dem them=dem there=deh want=wan with=wid "
        "on=pun got=gat for=fuh his=he her=she",
        2,
    ),
}


def rewritten_rows(rows: Sequence[Row]) -> list[Row]:
    """Rewritten sentences, their originals, and the English that is most easily taken for a creole."""
    chance = random.Random(0)
    english = [words(row["text"]) for row in rows if row["variety"] == ENGLISH and row["source"] in _SOURCES]
    verbs = _verbs(english)
    sentences = sorted({" ".join(found) for found in english if len(found) in _LENGTHS})
    labelled = {sentence: ENGLISH for sentence in sentences if _LOOKS_CREOLE.search(sentence)}
    for pattern, replacement in _PLAIN_DOES_AND_GO:
        labelled |= {pattern.sub(replacement, found): ENGLISH for found in filter(pattern.search, sentences)}
    for variety, rules in _RULES.items():
        chance.shuffle(sentences)
        pairs = _rewritten(sentences, rules, verbs, chance)
        for _, (original, text) in zip(range(_SENTENCES[variety]), pairs, strict=False):
            labelled |= {original: ENGLISH, text: variety}
    return [{"text": text, "variety": variety, "source": REWRITTEN} for text, variety in labelled.items()]


def _verbs(sentences: Sequence[list[str]]) -> str:
    uses = Counter(
        word for found in sentences for before, word in pairwise(found) if before in _BEFORE_A_VERB
    )
    verbs = (word for word, count in uses.items() if count >= _MIN_VERB_USES and word.isalpha())
    return "|".join(sorted(word for word in verbs if not _NOT_VERBS.fullmatch(word)))


def _rewritten(
    sentences: Sequence[str], rules: Rules, verbs: str, chance: random.Random
) -> Iterator[tuple[str, str]]:
    grammar = [(re.compile(old.replace("VERB", verbs)), new.split("|")) for old, new in rules.grammar]
    pairs = [pair.split("=") for pair in rules.spellings.split()]
    for sentence in sentences:
        text, changes = sentence, 0
        for pattern, choices in grammar:
            text, count = pattern.subn(chance.choice(choices), text)
            changes += count
        if not changes:
            continue
        # Trinidadians often keep standard spelling, and then only the grammar shows.
        standard = rules.least == 1 and chance.random() > _RESPELT
        spellings = {} if standard else {old: new for old, new in pairs if chance.random() < _RESPELT}
        changes += sum(word in spellings for word in text.split())
        if changes >= rules.least:
            yield sentence, " ".join(spellings.get(word, word) for word in text.split())
