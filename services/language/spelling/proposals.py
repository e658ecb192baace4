"""What a line's traffic holds that neither the pack nor the team's dictionary knows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from services.language.dictionary import DictionaryEntry
from services.language.pack import Pack
from services.language.spelling.groups import spelling_groups
from services.language.spelling.sounds import is_cry
from services.language.spelling.speller import Speller
from services.language.spelling.trainer import Traffic, usages
from services.language.spelling.usage import Usage
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.profanity import is_offensive

_SHORTEST_NEW_WORD = 3


class Proposal(NamedTuple):
    word: str
    variety: str
    standard: str
    """The word that this seems to be a spelling of. Empty for a new word."""
    people: int


def proposals(traffic: Traffic, pack: Pack, dictionary: Sequence[DictionaryEntry] = ()) -> list[Proposal]:
    """New words and new spellings that at least five people wrote, the most widely used first."""
    speller = Speller(pack, dictionary)
    found = (one for variety, usage in usages(traffic) for one in _proposals(usage, variety, speller))
    return sorted(found, key=lambda one: (-one.people, one.word, one.variety))


def _proposals(usage: Usage, variety: str, speller: Speller) -> Iterator[Proposal]:
    groups = spelling_groups(usage, variety, speller, min_people=FEWEST_PEOPLE, only_new=True)
    standards = {variant.word: group.standard.word for group in groups for variant in group.variants}
    for number, (word, people) in enumerate(zip(usage.words, usage.people.tolist(), strict=True)):
        if people < FEWEST_PEOPLE or is_offensive(word):
            continue
        if word in standards:
            yield Proposal(word, variety, standards[word], people)
        elif _is_plain(word) and not usage.is_name(number) and not speller.knows(word, variety):
            yield Proposal(word, variety, "", people)


def _is_plain(word: str) -> bool:
    return (
        len(word) >= _SHORTEST_NEW_WORD
        and not is_cry(word)
        and word.replace("'", "").isalpha()
        and not word.endswith("'s")
    )
