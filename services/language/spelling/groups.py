"""Groups of spellings, found in unlabelled messages."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from services.language.spelling.similarity import candidate_pairs, probabilities
from services.language.spelling.sounds import differ_in_ending, host_of, is_cry, is_malformed, sounded
from services.language.spelling.speller import Speller
from services.language.spelling.usage import WordUsage

LIKELY = 0.5
_SHORTEST_VARIANT = 3

Watch = Callable[[Iterator[float], int], Iterator[float]]
"""Passes through the scores of so many pairs, to show progress."""


class Spelling(NamedTuple):
    word: str
    uses: int
    people: int
    confidence: float


class SpellingGroup(NamedTuple):
    standard: Spelling
    """The commonest spelling, unless the pack or the dictionary names another, which may have no uses."""
    variants: list[Spelling]


class Link(NamedTuple):
    standard: str
    confidence: float


def spelling_groups(
    usage: WordUsage,
    variety: str,
    speller: Speller,
    *,
    threshold: float = LIKELY,
    min_people: int = 1,
    only_new: bool = False,
    watch: Watch | None = None,
) -> list[SpellingGroup]:
    """The groups in one variety's messages, most used first.

    Words that fewer than `min_people` wrote are left out. `only_new` also leaves out the variants
    that are normalised already.
    """
    known = {
        word: Link(standard, 1.0)
        for word, standard in speller.changes(usage.words[1:], variety).items()
        if standard and not usage.is_name(usage.numbers[word])
    }
    settled = {*speller.settled(variety), *known, *(link.standard for link in known.values())}
    found = linked(usage, host_of(variety), speller.weights, settled, threshold, watch)
    found = {
        word: Link(known.get(link.standard, link).standard, link.confidence)
        for word, link in found.items()
        if usage.people[usage.numbers[link.standard]] >= min_people
        if _is_plausible(word, link.standard, variety, speller)
    }

    def spelling(word: str, confidence: float) -> Spelling:
        uses = usage.count(word)
        return Spelling(
            word, uses, int(usage.people[usage.numbers[word]]) if uses else 0, round(confidence, 2)
        )

    variants = defaultdict(list)
    for word, link in (found if only_new else found | known).items():
        if (variant := spelling(word, link.confidence)).people >= min_people:
            variants[link.standard].append(variant)
    groups = [
        SpellingGroup(
            spelling(standard, 1.0), sorted(members, key=lambda member: (-member.uses, member.word))
        )
        for standard, members in variants.items()
    ]
    return sorted(groups, key=lambda group: (-sum(one.uses for one in group.variants), group.standard.word))


def _is_plausible(word: str, standard: str, variety: str, speller: Speller) -> bool:
    """A few thousand messages say too little of a short or a common word to show that it is another one."""
    language = host_of(variety)
    if is_cry(word) or differ_in_ending(word, standard, language):
        return False
    if len(word) < _SHORTEST_VARIANT:
        return is_malformed(word, language)
    return not speller.is_common(word, variety) or sounded(word) == sounded(standard)


def linked(
    usage: WordUsage,
    language: str,
    weights: Mapping[str, float],
    settled: Container[str],
    threshold: float,
    watch: Watch | None = None,
) -> dict[str, Link]:
    """Each variant's standard. From the commonest down, a word joins the group that it is most like."""
    pairs = candidate_pairs(usage, settled)
    scores = probabilities(usage, pairs, language, weights)
    scored = zip(pairs.tolist(), watch(scores, len(pairs)) if watch else scores, strict=True)
    links: dict[str, Link] = {}
    for number, candidates in groupby(scored, key=lambda candidate: candidate[0][0]):
        by_group = defaultdict(list)
        for (_, other), probability in candidates:
            word = usage.words[other]
            standard, confidence = links.get(word, Link(word, 1.0))
            by_group[standard].append(probability * confidence**0.5)
        best = max((Link(word, fmean(found)) for word, found in by_group.items()), key=lambda link: link[1])
        if best.confidence >= threshold:
            links[usage.words[number]] = best
    return links
