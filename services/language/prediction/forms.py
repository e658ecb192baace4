"""How a word is written: its capitals and its marks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from services.language.prediction.drafts import MARKERS, START, key_of
from services.language.text.characters import folded, normal_form, unmarked

_MOSTLY = 0.75
_PLAIN_KEYBOARD = 0.1


def usual_forms(messages: Iterable[Sequence[str]]) -> dict[str, str]:
    """The usual form of each word, where that differs from its key. Messages are streams as typed."""
    marks: dict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    cases: dict[str, Counter[str]] = defaultdict(Counter)
    for message in messages:
        text = "".join(message)
        # Someone who types no marks at all says little about which ones a word has.
        weight = 1 if unmarked(text) != text else _PLAIN_KEYBOARD
        shouting = text.isupper()
        for before, word in pairwise(message):
            if (key := key_of(word)) not in MARKERS:
                marks[key][word.lower().replace("’", "'")] += weight
                if before != START and not shouting:
                    cases[key]["upper" if word.isupper() else "title" if word[0].isupper() else "lower"] += 1
    forms = {}
    for key, spellings in marks.items():
        form = max(spellings, key=spellings.__getitem__)
        case = cases[key]
        if case["upper"] + case["title"] > max(1, _MOSTLY * case.total()):
            form = form.upper() if case["upper"] > case["title"] else form.capitalize()
        if form != key and folded(form) == key:
            forms[key] = form
    return forms


def suited(form: str, typed: str, before: Sequence[str]) -> str:
    """A word in the case that suits the letters typed of it, and the stream before them."""
    if typed != unmarked(typed) and folded(form).startswith(key := folded(typed)):
        rest = rest_of(form, key)
        if not _signs(typed) <= _signs(form.removesuffix(rest)):
            form = typed + rest
    written = "".join(before[-2:]) + typed
    if (typed.isupper() and len(typed) > 1) or (written.isupper() and len(written) > len("I'M A")):
        return form.upper()
    if typed[:1].isupper() or (not typed and before[-1] == START):
        return form[0].upper() + form[1:]
    return form


def _signs(text: str) -> set[str]:
    return set(normal_form("NFD", text.lower()))


def rest_of(form: str, prefix: str) -> str:
    """What is left of a word after the letters of a folded prefix, and their marks."""
    ends = [end for end in range(len(form) + 1) if folded(form[:end]) == prefix]
    return form[ends[-1] :] if ends else ""
