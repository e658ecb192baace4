"""A rough key for how a word sounds, so that one phrase covers many spellings."""

import re

from services.language.text.characters import folded

# Small words that the English creoles and texters spell in many ways. Each group is read as its first.
_SAME = {
    spelling: group.split()[0]
    for group in (
        "me mi meh mih my ma mah mii",
        "myself meself miself mehself mihself maself mahself myslf mysef mesef misef masef myselff",
        "want wan wanna wana waan waah waa wah wnt wants wanted wanting wantin",
        "not no nuh doh dont don't doan nah naah cant can't cannot cyah cyaa cyaan cyan cyar kyah kyaan wont"
        " won't isnt isn't doesnt doesn't didnt didn't aint ain't eh couldnt couldn't dnt cnt",
        "nahi nai nhi nahin nhin",
        "with wid wit wif",
        "without widout witout",
        "never neva nevah nvr",
        "take tek takes",
        "taking tekin teking",
        "make mek makes",
        "better betta bettah beta",
        "nothing nutten nuttin nutin notin nuthin nuffin",
        "nobody noone nobady nobodi",
        "everybody everyone evrybody errybody",
        "tomorrow tomoro tomorow tmrw tmr 2moro 2morrow tomarra",
        "tonight tonite 2nite 2night",
        "message msg mesage",
        "him im",
        "her har",
        "herself harself arself sheself",
        "himself imself heself hisself",
        "burn bun bunn",
        "hand han",
        "friend fren frend frnd",
        "this dis",
        "they dem them",
        "on pon",
        "down dung",
    )
    for spelling in group.split()
}
# Left out of phrases and messages alike, so "want to die", "wan die" and "waan fi die" are one phrase.
_SKIPPED = frozenset("to 2 fi fuh the di de da d just jus juss jst really rly even dey own".split())
# Someone who uses one of these is telling of their own life, whatever views they add.
OWN_LIFE = (
    "i|im|ive|me|myself|us|mimi|yangu|wangu|langu|zangu|kwangu|nime*|nili*|mwen|m|mo|emi|"
    "min|mini|ina|mujhe|muje|mera|meri|mere|maine"
)
_WORD = re.compile(r"[\w$@]+(?:['*][\w$@]+)*")
_SPLIT_SELF = re.compile(r"\b(m[aeiy]h?) (?:own )?(?=sel?f\b)")
_LETTERS = str.maketrans("01345$@cxqyɗƙɓ", "oieassakskidkb", "'*")
_SOUNDS = re.compile(r"ph|ee+|oo+|h(?<=[bdgjkst]h)|g(?<=ing)$")
_SOUND_OF = {"ph": "f", "ee": "i", "oo": "u"}
_REPEATS = re.compile(r"(.)(?=\1)")


def chunks_in(text: str) -> list[str]:
    """What stands between spaces, with "my self" made one."""
    text = text.lower()
    return (_SPLIT_SELF.sub(r"\1", text) if " self" in text or " sef" in text else text).split()


def words_in(chunk: str) -> list[str]:
    if chunk.isascii() and chunk.isalpha():
        return [] if chunk in _SKIPPED else [chunk]
    return [word for word in _WORD.findall(folded(chunk)) if word not in _SKIPPED]


def sound_key(word: str) -> str:
    if word.endswith(3 * word[-1]):
        word = word.rstrip(word[-1]) + word[-1]
    spelt = _SAME.get(word, word).replace("ch", "C").translate(_LETTERS)
    return _REPEATS.sub("", _SOUNDS.sub(_sound_of, spelt))


def _sound_of(letters: re.Match[str]) -> str:
    return _SOUND_OF.get(letters[0][:2], "")
