"""Learning spellings from a line's own messages: the sure ones are applied, and the rest proposed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from services.language.dictionary import DictionaryEntry
from services.language.pack import Pack, Part
from services.language.spelling.groups import spelling_groups
from services.language.spelling.sounds import host_of, is_cry
from services.language.spelling.speller import PART, Speller
from services.language.spelling.usage import Message, WordUsage
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.profanity import is_offensive
from services.language.varieties import UNDETERMINED

SURE = 0.8
"""A variant is applied without anyone's review only at this confidence."""

Traffic = Mapping[str, Iterable[Message]]
"""Each variety's messages."""

_SHORTEST_NEW_WORD = 3


def usages(traffic: Traffic) -> Iterator[tuple[str, WordUsage]]:
    """Undetermined messages are a mixture, and spellings are compared only within a variety."""
    return (
        (variety, WordUsage(messages)) for variety, messages in traffic.items() if variety != UNDETERMINED
    )


def updated_part(pack: Pack, traffic: Traffic, dictionary: Sequence[DictionaryEntry] = ()) -> Part:
    """The pack's spelling part, plus the sure variants that at least five people wrote."""
    part, speller = pack.part(PART), Speller(pack, dictionary)
    tables = {language: dict(table) for language, table in part.data["variants"].items()}
    for variety, usage in usages(traffic):
        groups = spelling_groups(usage, variety, speller, min_people=FEWEST_PEOPLE, only_new=True)
        table = tables.setdefault(host_of(variety), {})
        for standard, variants in groups:
            table |= {variant.word: standard.word for variant in variants if variant.confidence >= SURE}
    return replace(part, data={**part.data, "variants": {name: flattened(t) for name, t in tables.items()}})


def flattened(table: Mapping[str, str]) -> dict[str, str]:
    """The table with no standard that is itself a variant, so that normalising twice changes nothing."""
    onward = {
        word: " ".join(table.get(part, part) for part in standard.split()) for word, standard in table.items()
    }
    return {word: standard for word, standard in onward.items() if table.keys().isdisjoint(standard.split())}


class WordProposal(NamedTuple):
    word: str
    variety: str
    standard: str
    """The word that this seems to be a spelling of. Empty for a new word."""
    people: int


def proposals(traffic: Traffic, pack: Pack, dictionary: Sequence[DictionaryEntry] = ()) -> list[WordProposal]:
    """New words and new spellings that at least five people wrote, the most widely used first."""
    speller = Speller(pack, dictionary)
    found = (one for variety, usage in usages(traffic) for one in _proposals(usage, variety, speller))
    return sorted(found, key=lambda one: (-one.people, one.word, one.variety))


def _proposals(usage: WordUsage, variety: str, speller: Speller) -> Iterator[WordProposal]:
    groups = spelling_groups(usage, variety, speller, min_people=FEWEST_PEOPLE, only_new=True)
    standards = {variant.word: group.standard.word for group in groups for variant in group.variants}
    for number, (word, people) in enumerate(zip(usage.words, usage.people.tolist(), strict=True)):
        if people < FEWEST_PEOPLE or is_offensive(word):
            continue
        if word in standards:
            yield WordProposal(word, variety, standards[word], people)
        elif _is_plain(word) and not usage.is_name(number) and not speller.knows(word, variety):
            yield WordProposal(word, variety, "", people)


def _is_plain(word: str) -> bool:
    return (
        len(word) >= _SHORTEST_NEW_WORD
        and not is_cry(word)
        and word.replace("'", "").isalpha()
        and not word.endswith("'s")
    )
