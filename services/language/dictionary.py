"""A team's own words."""

from typing import NamedTuple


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
