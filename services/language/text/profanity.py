"""Profanity and slurs, which the line never offers or puts into anyone's mouth.

The lists are model-written and no speaker has checked them. Plain words for the body and for sex are
left out on purpose, because health lines need them.
"""

import re

_WORDS = {
    "eng": """
        af arse arses ass asses badass bastard bastards bellend bollocks chink chinks cock cocks coon coons
        dago dick dicks dumbass dyke dykes fag fags gook gooks gtfo hoe hoes jackass jizz kaffir kike kikes
        lmfao mf mfer mfs milf mofo omfg paki pakis piss pissed pissing prick pricks pussies pussy raghead
        retard retarded retards skank skanks spastic spaz spic spics stfu thot thots tit tits titties titty
        towelhead trannies tranny twat twats wetback wetbacks wtf
    """,
    "caribbean": """
        antiman auntieman battyboy battybwoy battyman buddyhead buller bullerman chichiman coolie coolies
        jamette mudderass pumpum punani punany rass rasshole sketel skunt skunts sodomite
    """,
    "hat": "bouzen bouzin kolangyet languet langyet madivin madivinez masisi salop salopri",
    "pcm": "asewo ashawo ashawos ashewo olosho oloshi toto",
    "yor": "didirin oloribu oloriburuku olosi oponu",
    "hau": "arna arne burauba karuwa karuwai shege shegiya shegu ubanka ubanki ubanku",
    "ibo": "akwuna akwunakwuna",
    "swa": """
        kuma kumamae kumamake kumamako kumanina kumanyoko malaya mkundu mkunduwe msenge usenge wasenge
    """,
    "hinglish": """
        bc bhangi bkl bsdk chakka chamar chod choda chodu choot chut gand gandu harami haraami jhaant jhant
        jhatu kamina kamine kamini katua katue katwa katwe kutiya lauda laude lavda lavde lawda lawde loda
        lode lodu lund mc mkc randi randiya randwa
    """,
}
_OFFENSIVE = frozenset(word for words in _WORDS.values() for word in words.split())

_ANYWHERE = (
    r"f+u+c+k|fvck|phuck|mothaf|muthaf|b+i+a?t+c+h|asshole|arsehole|bullshit|cocksuck|dickhead|faggo?t"
    r"|whore|wanker|(?:bumb[ao]|bomb[ao]|blood|blud|ra+s+|pussy)cl[ao]+th?|pussyhole"
    r"|ma+d[ae]?rch[ou]+d|b[ae]?h[ae]+nch[ou]+d|bh?osa?[dr][iae]|ch(?:u+|oo)t+i+y"
)
_AT_START = (
    r"n+i+g{2,}(?:[aeuz]|$)|nig(?:s|a+[hsz]?|uh)?$|nicca|n1gg|nga[sz]$|fc+k|fu+k+(?:s|ed|er|ers|in|ing|n)?$"
    r"|fk(?:in|ing|n)$|fuc+(?:in|ing)?$|btch|sh+i+t+(?:s|e|ty|ting|ted|head|hole|load|show)?$|cunt|slut"
    r"|gaand|bhad[vw][aeo]|haramz[ae]+d|haramkhor"
)
_PATTERN = re.compile(f"{_ANYWHERE}|^(?:{_AT_START})")
_SWEARING = re.compile(r"f+u+c+k|sh+i+t|piss|^(?:bad|dumb|jack)?(?:ass|arse)")
_STRETCH = re.compile(r"(.)\1{2,}")


def is_offensive(word: str) -> bool:
    """Whether a folded word is profanity or a slur, however far its letters are stretched."""
    word = _STRETCH.sub(r"\1\1", word)
    return word in _OFFENSIVE or _PATTERN.search(word) is not None


def is_slur(word: str) -> bool:
    """Whether a folded word is offensive in a way that goes beyond everyday swearing."""
    return is_offensive(word) and not _SWEARING.search(word)
