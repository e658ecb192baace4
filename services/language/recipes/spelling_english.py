"""The English side of the spelling part: known words, the table of variants, and the context model."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from itertools import pairwise
from math import log

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from services.language.recipes.corpora import Row
from services.language.recipes.spelling_sources import READINGS, SHORTHAND
from services.language.spelling.context import FOREIGN, LINK, NUMBER, PAUSE, RARE, neighbour_class
from services.language.spelling.sounds import is_cry
from services.language.spelling.usage import WordUsage
from services.language.text.tokens import tokens_of
from services.language.varieties import ENGLISH

Answers = Mapping[str, Counter[str]]
"""How many of the labelled tweets give each answer for a token."""

_NEIGHBOURS = 1200
_SMOOTHING = 100.0
_OFTEN = 20
_LOOKS_ALIKE = 0.6
_COMMON_PHRASE = 8
_VERY_COMMON_PHRASE = 30
_COMMON_WORD = 100
_SHORTEST_PHRASE = 6
_USUALLY_APART = 4
_RARE_BESIDE = 0.05
_AMERICAN = {
    r"(?:(?<=...)|(?<=^od))our(?=s?$|e[dr]s?$|ing$|ite|ful|abl|hood|al)": "or",
    r"(?<=....)is(?=e[sdr]?$|ing$|ation)": "iz",
    r"(?<=...ly)s(?=ed?$|ing$)": "z",
    r"(?:(?<=..t)|(?<=.ib))re(?=s?$)": "er",
    r"(?<=...[ae]l)l(?=ed$|ing$|[eo]rs?$|ous$)": "",
    r"a(?=e(?:mi[ac]|m[ao]t|morr|di|do|col|sth|sar|ces))": "",
    r"o(?=e(?:t[ua][sl]|strog|dema|soph))|(?<=rrh)o(?=e)": "",
    r"(?<=[fc]en)ce(?=s?$)": "se",
    r"(?<=gram)me(?=s?$)|(?<=..log)ue(?=s?$)": "",
    r"(?<=^learn)t$": "ed",
    r"(?<=^m)u(?=m(?:my)?s?$)": "o",
    r"(?<=^fulfi)l(?=s?$|ment)": "ll",
}

# In casual text these nearly always stand for another word, so their neighbours there would mislead.
_SELDOM_THEMSELVES = frozenset(
    {"cause", "da", "dun", "id", "ill", "its", "lets", "ma", "sum", "wit", "ya", "yo", "yr"}
)
# These never stand for a word, so their neighbours show where 2 and 4 are numbers.
_ONLY_NUMBERS = frozenset("35679")


def labelled_answers(rows: list[Row]) -> Answers:
    answers: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for typed, right in dict.fromkeys(zip(row["tokens"], row["normalised"], strict=True)):
            answers[typed.lower()][right.lower()] += 1
    return dict(answers)


def labelled_table(answers: Answers, english: Container[str], usage: WordUsage) -> dict[str, str]:
    """The pairs that are safe to apply everywhere. One labeller's reading of one tweet often is not."""
    table = {}
    for word, counts in answers.items():
        [(standard, votes)] = counts.most_common(1)
        parts = standard.split()
        if votes <= counts[word] or not parts or not all(part in english for part in parts):
            continue
        undisputed = 1 < votes == counts.total() and len(word) > 1 and word not in english
        if word.isdigit() or is_cry(word) or (not undisputed and usage.is_name(usage.numbers.get(word, 0))):
            continue
        looks_alike = Indel.normalized_similarity(word, standard) >= _LOOKS_ALIKE and len(word) > 2
        if votes > 2 or undisputed or (looks_alike and (votes > 1 or word not in english)):
            table[word] = standard
    return table


def run_together(usage: WordUsage, english: Container[str]) -> dict[str, str]:
    """Common phrases written without their space, such as "thankyou"."""
    table = {}
    for (a, b), uses in Counter(pairwise(usage.stream.tolist())).items():
        if uses < _COMMON_PHRASE or min(usage.counts[a], usage.counts[b]) < _COMMON_WORD:
            continue
        first, second = usage.words[a], usage.words[b]
        joined = first + second
        if len(joined) < _SHORTEST_PHRASE or joined in english or second == "in":  # "happenin"
            continue
        plain = all(word in english and word.isalpha() and len(word) > 1 for word in (first, second))
        expected = usage.count(joined) > 0 or uses >= _VERY_COMMON_PHRASE
        if plain and expected and usage.count(joined) < uses / _USUALLY_APART:
            table[joined] = f"{first} {second}"
    return table


def dropped_gs(usage: WordUsage, shares: Mapping[str, float]) -> dict[str, str]:
    """For what the rule misses: new verbs ("tweetin"), and rare listed words such as "takin", a goat."""
    return {
        word[:-1]: word
        for word in usage.words
        if word.endswith("ing") and len(word) > _SHORTEST_PHRASE - 1 and usage.count(word) >= _COMMON_PHRASE
        if word[:-1] not in shares or shares[word[:-1]] < _RARE_BESIDE * shares.get(word, 0)
        if word[:-3] in shares or word[:-4] in shares or f"{word[:-3]}e" in shares
    }


def american_twins(listed: Iterable[str]) -> dict[str, str]:
    """How each British spelling would be written in America. Both are right, so neither is changed."""
    rules = [(re.compile(pattern), american) for pattern, american in _AMERICAN.items()]
    twins = ((word, pattern.sub(american, word)) for word in listed for pattern, american in rules)
    return {word: twin for word, twin in twins if word != twin}


def reading_priors(answers: Answers) -> dict[str, dict[str, float]]:
    """A token may stand for itself, unless it often turns up in the labelled tweets and never does."""
    priors = {}
    for word, readings in READINGS.items():
        counts = answers.get(word, Counter())
        itself = [word] if counts[word] or counts.total() < _OFTEN else []
        priors[word] = {reading: round(log(counts[reading] + 1), 2) for reading in (*itself, *readings)}
    return priors


def context_lifts(
    rows: list[Row], usage: WordUsage, english: Container[str]
) -> tuple[list[str], list[str], NDArray[np.float16]]:
    """Readings, neighbours, and how much likelier each neighbour is before and after each reading."""
    readings = {reading for word, others in READINGS.items() for reading in (word, *others)}
    targets = sorted(
        word for word in readings if (word in english or word.isdigit()) and word not in _SELDOM_THEMSELVES
    )
    commonest = (usage.words[n] for n in np.argsort(-usage.counts, kind="stable")[:_NEIGHBOURS])
    neighbours = [PAUSE, NUMBER, LINK, RARE, FOREIGN, *(w for w in commonest if w[0].isalpha())]
    columns = {word: n for n, word in enumerate(neighbours)}
    shorthand = SHORTHAND[ENGLISH]
    tokens = (token for row in rows for token in tokens_of(f". {row['text']}".lower()))
    text = [word for token in tokens for word in shorthand.get(token, token).replace("’", "'").split()]
    text.append(PAUSE)
    classes = {word: columns[neighbour_class(word, columns, english)] for word in set(text)}
    stream = np.array([classes[word] for word in text])
    at_large = (np.bincount(stream, minlength=len(neighbours)) + 1) / len(stream)

    places: dict[str, list[int]] = {target: [] for target in targets}
    for n, word in enumerate(text):
        if word in _ONLY_NUMBERS:
            places["2"].append(n)
            places["4"].append(n)
        elif word in places and not word.isdigit():
            places[word].append(n)
    lifts = np.zeros((len(targets), 2, len(neighbours)), np.float16)
    for row, found in enumerate(places.values()):
        for side, step in enumerate((-1, 1)):
            seen = np.bincount(stream[np.array(found, int) + step], minlength=len(neighbours))
            lifts[row, side] = np.log((seen / at_large + _SMOOTHING) / (len(found) + _SMOOTHING))
    return targets, neighbours, lifts
