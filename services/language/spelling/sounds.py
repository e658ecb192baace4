"""What is declared about spelling rather than learned: sound-alikes, affixes, and words to leave alone."""

import re

from services.language.varieties import ENGLISH, STARTER_VARIETIES

SWAHILI = "swa"
HINDI = "hin"
VOWELS = "aeiou"

_HOSTS = {"sheng": SWAHILI, "hinglish": HINDI}
CREOLES = frozenset({"trf", "jam", "gyn", "pcm"}) & STARTER_VARIETIES.keys()

_CLINICAL = "anc arv arvs bp depo gbv hb hpv iud od pcos pep pid pms ppd prep sti std tb uti vct"
CLINICAL = frozenset(_CLINICAL.split())
"""On a health line "tb" is a disease and "pep" a medicine, so these are nobody's shorthand."""

DIGIT_SOUNDS: dict[str, dict[str, tuple[str, ...]]] = {
    ENGLISH: {"1": ("one",), "2": ("to",), "4": ("for", "fore"), "8": ("ate", "eat", "at", "ait")},
    SWAHILI: {"2": ("tu",), "4": ("fo",)},
}
_ALIKE = "s-x s-z s-c sh-x s-sh k-c k-q k-ck f-ph v-w j-z i-y i-ee u-oo 2-to 2-tu 4-for 8-ate si-c"
SOUND_ALIKES = frozenset(frozenset(pair.split("-")) for pair in _ALIKE.split())

_CONSONANT_CLASSES = str.maketrans("xzjcqwl248", "ssskkvrtft", "aeiouyh'")
_PREFIXES = {
    # Negation or person, then tense, then an optional object: ni-na-ku-penda.
    SWAHILI: r"(?:(?:ha)?(?:ni|tu|wa|ki|vi|zi|li|ya|si|[muai])(?:na|li|ta|me|ki|ka|ja|nge)(?:ni|ku|tu|wa|m)?"
    r"|ku|wa|ma|mi|ki|vi|[mu])",
}
_SUFFIXES = {ENGLISH: r"(?:ing|ed|er|est|ly|'s|e?s)", SWAHILI: r"(?:eni|ni|wa|[aeio])"}
_AFFIXED = {
    language: re.compile(f"{_PREFIXES.get(language, '(?:)')}?(.{{3,}}?){suffixes}?", re.DOTALL)
    for language, suffixes in _SUFFIXES.items()
}
_REPEAT = re.compile(r"(.)\1+")
_CRY = re.compile(
    r"[aeiou]*+h[aeiouh]*|ooo+|[aeou]+[hw]+|h*m+|lo+l+|lmf?a+o+|omg+|[uw]+g+h+|wa+h+|y+a+s+|na+h*"
)
_SWAHILI_SYLLABLES = re.compile(r"(?:m?(?:n?ch|[sdtgk]h|ng'|n[dgjyzs]|[bdfghjklmnprstvz])?[wy]?[aeiou])++")
_ROMANISED = {"ee": "i", "oo": "u", "ph": "f", "w": "v", "z": "j", "q": "k", "x": "s"}
_SILENT = re.compile(r"(?<=[aeiou])y(?=[ei])|(?<=i)y(?=a)|(?<=..[aeiou])[hn]$|(?<=.[bcdgjkst])h")
_SOFT_C = re.compile(r"c(?=[eiyj])")


def host_of(variety: str) -> str:
    """The language whose grammar a variety follows: Swahili for Sheng, and so on."""
    return _HOSTS.get(variety, variety)


def is_cry(word: str) -> bool:
    """Laughter, sighs and the like have no standard length."""
    return _CRY.fullmatch(word) is not None


def is_malformed(word: str, language: str) -> bool:
    """Swahili is spelt in plain open syllables, so most of its shorthand shows at a glance."""
    return language == SWAHILI and not _SWAHILI_SYLLABLES.fullmatch(word)


def sounded(word: str) -> str:
    """A word without the differences that come only from writing a sound in Roman letters."""
    for letters, sound in _ROMANISED.items():
        word = word.replace(letters, sound)
    return _REPEAT.sub(r"\1", _SILENT.sub("", word))


def differ_in_ending(word: str, other: str, language: str) -> bool:
    """Hindi marks gender and number in a word's last vowel: kaisa, kaisi, kaise."""
    ends = {sounded(one)[-1:] for one in (word, other)}
    return language == HINDI and len(ends) > 1 and ends <= set(VOWELS)


def stem(word: str, language: str) -> str:
    """A word without its English or Swahili affixes. Other languages lose English ones."""
    found = _AFFIXED.get(language, _AFFIXED[ENGLISH]).fullmatch(word)
    return found[1] if found else word


def skeleton(word: str) -> str:
    """A word's consonants by rough sound, which nearly all of its spellings share."""
    word = _SOFT_C.sub("s", word.replace("ph", "f").replace("ght", "t").replace("4", "fr"))
    consonants = _REPEAT.sub(r"\1", word.translate(_CONSONANT_CLASSES))
    return consonants.removesuffix("g").removesuffix("n")
