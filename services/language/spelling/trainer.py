"""Retraining on a line's own traffic, without the corpora."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from services.language.dictionary import DictionaryEntry
from services.language.pack import Pack, Part
from services.language.spelling.groups import spelling_groups
from services.language.spelling.sounds import host_of
from services.language.spelling.speller import PART, Speller
from services.language.spelling.usage import Message, Usage
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.varieties import UNDETERMINED

SURE = 0.8
"""A variant is applied without anyone's review only at this confidence."""

Traffic = Mapping[str, Iterable[Message]]
"""Each variety's messages."""


def usages(traffic: Traffic) -> Iterator[tuple[str, Usage]]:
    """Undetermined messages are a mixture, and spellings are compared only within a variety."""
    return ((variety, Usage(messages)) for variety, messages in traffic.items() if variety != UNDETERMINED)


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
