"""A Swahili verb is a small sentence: `hajanisaidia` is "he/she has not helped me"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

_THEY_OR_IT = {"i": "it", "ki": "it", "li": "it", "zi": "they", "ya": "they", "vi": "they"}
_SUBJECTS = {"ni": "I", "u": "you", "a": "he/she", "tu": "we", "m": "you", "wa": "they", **_THEY_OR_IT}
_DENYING = {"si": "I", "hu": "you"} | {
    f"ha{prefix}": who for prefix, who in _SUBJECTS.items() if prefix != "ni"
}
_DENYING["ha"] = _DENYING.pop("haa")
_HIM_OR_HER = dict.fromkeys(["m", "mw"], "him/her")
_OBJECTS = {"": "", "ni": "me", "ku": "you", **_HIM_OR_HER, "tu": "us", "wa": "them", "ji": "oneself"}
_TENSES = {
    "na": ("{present}", "being {participle}"),
    "li": ("{past}", "was {participle}"),
    "ka": ("{past}", "was {participle}"),
    "me": ("have {participle}", "have been {participle}"),
    "ta": ("will {base}", "will be {participle}"),
    "nge": ("would {base}", "would be {participle}"),
}
"""Each in the active and the passive."""
_DENIED_TENSES = {
    "ku": ("did not {base}", "was not {participle}"),
    "ja": ("have not {participle}", "have not been {participle}"),
    "ta": ("will not {base}", "will not be {participle}"),
}


class _Frame(NamedTuple):
    ending: str
    """What a stem's last `a` becomes."""
    english: str


def _frames() -> Iterator[tuple[str, _Frame]]:
    """Each run of prefixes, with what it makes of a stem."""
    openings = [("ku", "", ("to {base}", "to be {participle}")), ("na", "I", _TENSES["na"])]
    for subjects, tenses in ((_SUBJECTS, _TENSES), (_DENYING, _DENIED_TENSES)):
        openings += [(who + when, subjects[who], tenses[when]) for who, when in product(subjects, tenses)]
    for prefix, who, (_, passive) in openings:
        yield prefix, _Frame("wa", f"{who} {passive}")
    for infix, whom in _OBJECTS.items():
        for prefix, who, (active, _) in openings:
            yield prefix + infix, _Frame("a", f"{who} {active} {whom}")
        for prefix, who in _DENYING.items():
            yield prefix + infix, _Frame("i", f"{who} do not {{base}} {whom}")
    yield "ni", _Frame("e", "{base} me")
    for infix, whom in _OBJECTS.items():
        for prefix, who in _SUBJECTS.items():
            yield prefix + infix, _Frame("e", f"{who} should {{base}} {whom}")
            yield f"{prefix}si{infix}", _Frame("e", f"{who} should not {{base}} {whom}")


class SwahiliVerbs:
    def __init__(self, stems: Mapping[str, Sequence[str]]) -> None:
        """Each stem has its English verb, with that verb's past tense and participle."""
        self._stems = stems
        self._frames: dict[str, list[_Frame]] = {}
        for prefix, frame in _frames():
            self._frames.setdefault(prefix, []).append(frame)

    def english(self, word: str) -> str | None:
        for cut in range(1, len(word) - 1):
            for ending, english in self._frames.get(word[:cut], ()):
                if verb := self._verb(word[cut:], ending):
                    return _worded(english, *verb)
        return None

    def _verb(self, rest: str, ending: str) -> Sequence[str] | None:
        if rest[-1] != "a" and ending != "wa" and rest in self._stems:  # a stem from Arabic keeps its ending
            return self._stems[rest]
        return self._stems.get(f"{rest.removesuffix(ending)}a") if rest.endswith(ending) else None


def _worded(english: str, base: str, past: str, participle: str) -> str:
    present = base
    if english.startswith(("he/she ", "it ")):
        english = english.replace(" have ", " has ").replace(" do not ", " does not ")
        verb, *rest = base.split()
        stem = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(?<=[sho])$", "e", verb))
        present = " ".join(["is" if verb == "be" else f"{stem}s", *rest])
    return english.format(base=base, present=present, past=past, participle=participle).strip()
