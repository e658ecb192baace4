"""Other ways to spell a word, for training text. The rules are rough, and no speaker has checked them."""

import random
import re
from collections.abc import Mapping

_CONSONANT = "[b-df-hj-np-tv-z]"
_BEFORE_SILENT_E = f"(?={_CONSONANT}e[sd]?$)"
# A vowel is named for a word that has it, as in Wells's lexical sets. Capitals keep it from later rules.
_SOUNDS = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        ("'", ""),
        ("^kn", "n"),
        ("^wr", "r"),
        ("^wh", "w"),
        ("ph", "f"),
        ("[ts]ion", "shan"),
        ("ture", "ch<LETTER>"),
        ("c(?=[eiy])", "s"),
        ("t?ch", "<CH>"),
        ("ck|c", "k"),
        ("qu", "kw"),
        ("x", "ks"),
        ("d?g(?=es?$)", "j"),
        ("thr", "<CH>r"),
        ("(?<=[aeiou])th(?=e)", "d"),
        ("th", "t"),
        ("(?<=...)ing$", "in"),
        ("(?<=..)(?:er|our|or)(?=s?$)", "<LETTER>"),
        ("[ao]ugh|a[uw]|al(?=k)|a(?=ll)|or(?!e)", "<THOUGHT>"),
        (f"eigh|a[iy]|a{_BEFORE_SILENT_E}", "<FACE>"),
        (f"igh|i(?=[nl]d$)|[iy]{_BEFORE_SILENT_E}|(?<=^{_CONSONANT}{{2}})y$", "<PRICE>"),
        ("e[ea]|ie", "<FLEECE>"),
        ("oo(?=[kd])", "<FOOT>"),
        (f"oo|ew|ue$|u{_BEFORE_SILENT_E}", "<GOOSE>"),
        ("o(?=[mv]e$)", "<STRUT>"),
        (f"oa|ow$|o(?=ld|$)|o{_BEFORE_SILENT_E}", "<GOAT>"),
        ("o[uw]", "<MOUTH>"),
        ("[iu]r", "<NURSE>"),
        ("o(?![iy])", "<LOT>"),
        ("u", "<STRUT>"),
        (f"(?<={_CONSONANT})le$", "l"),
        ("(?<=>[a-z])e(?=s?$)|(?<=...[sjv])e$", ""),
        ("(?<=..)e?y$", "i"),
        ("(?<=[nl])d$|(?<=[skfp])t$", ""),
        (f"({_CONSONANT})\\1", r"\1"),
        ("<CH>", "ch"),
    )
]
_VOWEL = re.compile("<([A-Z]+)>")

_SHORTENINGS = [
    (re.compile(pattern), short, share)
    for pattern, short, share in (
        ("^ni(?=[^aeiou].)", "n", 0.6),
        ("si(?=[^aeiou]|$)", "c", 0.5),
        ("sh?", "x", 0.25),
        ("tu", "2", 0.15),
        ("^h(?=[aiu])", "", 0.2),
        ("(?<=[^aeiou])i(?=[^aeiou])", "", 0.3),
        ("(?<=..[^aeiou])[aeiou]$", "", 0.2),
        ("(?<=.)[aeiou](?=.)", "", 0.04),
    )
]


def by_sound(word: str, vowels: Mapping[str, str]) -> str:
    """An English word as a Caribbean creole says it."""
    for pattern, sound in _SOUNDS:
        word = pattern.sub(sound, word)
    return _VOWEL.sub(lambda found: vowels[found[1].lower()], word)


def texted(word: str, rng: random.Random) -> str:
    """A Swahili word as a texter might shorten it."""
    for pattern, short, share in _SHORTENINGS:
        if rng.random() < share:
            word = pattern.sub(short, word)
    return word
