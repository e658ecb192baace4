"""Text rewritten by rule into what the corpora lack: the Caribbean varieties, and Swahili as it is texted.

A creole sentence stands beside its English original, so a model learns the grammar that differs and not the
topic. The rules are model-written, and no speaker has checked them.
"""

import random
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from services.language.data import written
from services.language.recipes.corpora import Row
from services.language.recipes.variety_spellings import by_sound, texted
from services.language.spelling.sounds import SWAHILI, host_of, is_malformed
from services.language.text.tokens import words
from services.language.varieties import ENGLISH

REWRITTEN = "rule-rewritten"

_SOURCES = ("common-voice", "hc-twitter", "injongo")
_LENGTHS = range(3, 11)
_TEXTED_LENGTHS = range(2, 9)
_EVERYDAY_ENGLISH = 150
_MIN_VERB_USES = 4
_MIN_ENGLISH_USES = 2
_RESPELLINGS = 3
_RESPELT = 0.6
_SHARES_BY_SOUND = (0, 0.4, 1, 1)
_LEAST_RESPELT = 3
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

Rules = list[tuple[re.Pattern[str], list[str]]]


class Grammar(NamedTuple):
    """A variety's `grammar.toml`."""

    sentences: int
    least_changes: int
    """How many it takes for a sentence to stop being plain English."""
    rules: list[list[str]]
    """Patterns and their replacements, with `|` between choices. At least one must apply."""
    spellings: str
    sentences_by_sound: int = 0
    """How many more are spelt as they sound, as in storybooks and linguists' writing."""
    further_rules: Sequence[list[str]] = ()
    """For those alone: in standard spelling their result would pass for hasty English."""
    words_by_sound: str = ""
    vowels: Mapping[str, str] = {}
    """How each vowel is written, with `|` between the choices that a writer has."""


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
        pairs = _by_sound(reversed(sentences), grammar, verbs, rng)
        for original, text in islice(pairs, grammar.sentences_by_sound):
            labelled |= {original: ENGLISH, text: variety}
    return [{"text": text, "variety": variety, "source": REWRITTEN} for text, variety in labelled.items()]


def texted_rows(rows: Sequence[Row]) -> list[Row]:
    """A few words of each Swahili and Sheng message, shortened as in an SMS. Tweets seldom are."""
    rng = random.Random(0)
    english = Counter(word for row in rows if row["variety"] == ENGLISH for word in words(row["text"]))
    found = []
    for row in (row for row in rows if host_of(row["variety"]) == SWAHILI):
        said = words(row["text"])
        start = rng.randint(0, max(0, len(said) - _LENGTHS.start))
        said = said[start : start + rng.choice(_TEXTED_LENGTHS)]
        own = {word for word in said if not is_malformed(word, SWAHILI) and english[word] < _EVERYDAY_ENGLISH}
        short = [texted(word, rng) if word in own else word for word in said]
        if short != said and len(own) > len(said) / 2:
            found.append({**row, "text": " ".join(short), "source": REWRITTEN, "original": row["text"]})
    return found


def respelt_rows(rows: Sequence[Row]) -> list[Row]:
    """Real creole messages spelt as they sound, so that such spelling does not pass for one creole's own."""
    rng = random.Random(0)
    english = Counter(word for row in rows if row["variety"] == ENGLISH for word in words(row["text"]))
    known = {word for word, uses in english.items() if uses >= _MIN_ENGLISH_USES}
    grammars = {variety: Grammar(**file) for variety, file in written("grammar.toml").items()}
    found = []
    for row in rows:
        if (grammar := grammars.get(row["variety"])) and grammar.vowels:
            for _ in range(_RESPELLINGS):
                said = words(row["text"])
                if (spelt := _sounded(said, grammar, rng, known)) != said:
                    found.append(
                        {**row, "text": " ".join(spelt), "source": REWRITTEN, "original": row["text"]}
                    )
    return found


def _verbs(sentences: Sequence[list[str]]) -> str:
    uses = Counter(
        word for found in sentences for before, word in pairwise(found) if before in _BEFORE_A_VERB
    )
    verbs = (word for word, count in uses.items() if count >= _MIN_VERB_USES and word.isalpha())
    return "|".join(sorted(word for word in verbs if not _NOT_VERBS.fullmatch(word)))


def _compiled(rules: Iterable[list[str]], verbs: str) -> Rules:
    return [
        (
            re.compile(old.replace("<subject>", _SUBJECT).replace("<be>", _BE).replace("<verb>", verbs)),
            new.split("|"),
        )
        for old, new in rules
    ]


def _applied(rules: Rules, text: str, rng: random.Random) -> tuple[str, int]:
    changes = 0
    for pattern, choices in rules:
        text, count = pattern.subn(rng.choice(choices), text)
        changes += count
    return text, changes


def _by_sound(
    sentences: Iterable[str], grammar: Grammar, verbs: str, rng: random.Random
) -> Iterator[tuple[str, str]]:
    rules = _compiled([*grammar.rules, *grammar.further_rules], verbs)
    for sentence in sentences:
        text, changes = _applied(rules, sentence, rng)
        spelt = _sounded(text.split(), grammar, rng)
        if changes and len(set(spelt) - set(sentence.split())) >= _LEAST_RESPELT:
            yield sentence, " ".join(spelt)


def _sounded(
    said: Sequence[str], grammar: Grammar, rng: random.Random, english: Container[str] | None = None
) -> list[str]:
    """Writers differ in how far they go, so a share of the words is respelt. Given `english`, only those."""
    pairs = [pair.split("=") for pair in f"{grammar.spellings} {grammar.words_by_sound}".split()]
    share = rng.choice(_SHARES_BY_SOUND)
    listed = dict(rng.sample(pairs, len(pairs)))
    vowels = {vowel: rng.choice(ways.split("|")) for vowel, ways in grammar.vowels.items()}
    return [
        listed.get(word)
        or (by_sound(word, vowels) if rng.random() < share and (english is None or word in english) else word)
        for word in said
    ]


def _rewritten(
    sentences: Sequence[str], grammar: Grammar, verbs: str, rng: random.Random
) -> Iterator[tuple[str, str]]:
    rules = _compiled(grammar.rules, verbs)
    pairs = [pair.split("=") for pair in grammar.spellings.split()]
    for sentence in sentences:
        text, changes = _applied(rules, sentence, rng)
        if not changes:
            continue
        # Trinidadians often keep standard spelling, and then only the grammar shows.
        standard = grammar.least_changes == 1 and rng.random() > _RESPELT
        spellings = {} if standard else {old: new for old, new in pairs if rng.random() < _RESPELT}
        changes += sum(word in spellings for word in text.split())
        if changes >= grammar.least_changes:
            yield sentence, " ".join(spellings.get(word, word) for word in text.split())
