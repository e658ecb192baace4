"""A team's own words."""

from collections.abc import Sequence
from typing import NamedTuple

_LONGEST_CHAIN = 20


class DictionaryEntry(NamedTuple):
    """One row of a team's dictionary. Any field but the word may be empty."""

    word: str
    variety: str = ""
    """Empty for a word that is used in every variety."""
    standard: str = ""
    """The spelling that the word is normalised to."""
    gloss: str = ""
    """Its meaning in English, from which it borrows sentiment."""
    part_of_speech: str = ""
    """Such as `adjective`, `noun` or `negator`."""


def resolved(entries: Sequence[DictionaryEntry]) -> list[DictionaryEntry]:
    """Each standard is followed to its own standard, so that a chain of spellings is one word."""
    onward = {(entry.word.lower(), entry.variety): entry.standard.lower() for entry in entries}

    def last(entry: DictionaryEntry) -> DictionaryEntry:
        chain = [entry.standard.lower()]
        while following := onward.get((chain[-1], entry.variety), onward.get((chain[-1], ""))):
            if following in chain:  # a circle: all of it agrees on one spelling
                return entry._replace(standard=min(chain[chain.index(following) :]))
            if len(chain) == _LONGEST_CHAIN:
                break
            chain.append(following)
        return entry._replace(standard=chain[-1]) if len(chain) > 1 else entry

    return [last(entry) if entry.standard else entry for entry in entries]
