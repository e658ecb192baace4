"""Choosing by its neighbours what a word such as "ur" or "b" stands for."""

import re
from collections.abc import Container, Mapping, Sequence

from services.language.pack import Part
from services.language.text.tokens import is_word

PAUSE, NUMBER, LINK, RARE, FOREIGN = ".", "0", "@", "<rare>", "<foreign>"
_SENTENCE_ENDS = frozenset('.!?:"“(')
_JOINERS = frozenset(".&/-")
UNITS = frozenset({"mm", "km", "ml", "mg", "kg"})
_SIDES = [0, 1]
_EACH_LEAD, _WHOLE_LEAD = 0.5, 6.0
_PLAIN_WORDS = frozenset({"cause", "id", "ill"})
"""Shorthand in tweets, but a helpline hears of a lost id, ill health and what can cause pain."""
_LEAST_LIFTS = (-0.7, 0.2)
_AFTER_ID = re.compile("(?:book|card|copy|no|number|paper|photo|proof)s?")
_LETTERED = re.compile(
    "answer|block|class|form|gate|grade|group|hep|hepatitis|letter|option|plan|press|room|section|size|type"
    "|vit|vitamin|ward|zone"
)


def neighbour_class(token: str, common: Container[str], english: Container[str]) -> str:
    """A common word stands for itself, and any other token for its kind."""
    word = token.lower().replace("’", "'")
    if word in common:
        return word
    if word in english:
        return RARE
    if word[:1].isdigit():
        return NUMBER
    if is_word(word):
        return FOREIGN
    return LINK if len(word) > 1 and word[0] in "@#<hw" else PAUSE


class Chooser:
    """Naive Bayes over the tokens on either side, with counts from unlabelled English."""

    def __init__(self, part: Part, english: Container[str]) -> None:
        self.readings: Mapping[str, Mapping[str, float]] = part.data["readings"]
        """Each ambiguous word's readings, with their log priors."""
        self._english = english
        self._columns = {word: n for n, word in enumerate(part.data["neighbours"])}
        self._lifts = dict(zip(part.data["targets"], part.arrays["lifts"], strict=True))

    def choose(self, word: str, before: str, after: str) -> str:
        left, right = (
            self._columns[neighbour_class(token, self._columns, self._english)] for token in (before, after)
        )

        if word.isdigit():
            # A dose must stay a number, so each neighbour alone has to speak for the word.
            [spoken] = self.readings[word].keys() - {word}
            leads = self._lifts[spoken][_SIDES, [left, right]] - self._lifts[word][_SIDES, [left, right]]
            return spoken if leads.min() > _EACH_LEAD and leads.sum() > _WHOLE_LEAD else word

        if word in _PLAIN_WORDS:
            [short_for] = self.readings[word].keys() - {word}
            fits = (self._lifts[short_for][_SIDES, [left, right]] > _LEAST_LIFTS).all()
            is_telling = after.isalpha() and after.lower() in self._columns
            return short_for if fits and is_telling else word

        def score(reading: str) -> float:
            prior, lifts = self.readings[word][reading], self._lifts.get(reading)
            return prior if lifts is None else prior + lifts.item(0, left) + lifts.item(1, right)

        return max(self.readings[word], key=score)


def is_label(tokens: Sequence[str], n: int) -> bool:
    """Whether a letter or two is an initial, a unit or a label, as in u.s., 5 m, hepatitis b and id card."""
    word = tokens[n].lower()
    if word == "id":
        return any(_AFTER_ID.fullmatch(after.lower()) for after in tokens[n + 1 : n + 2])
    if len(word) > 1 and word not in UNITS:
        return False
    before, after = tokens[max(n - 2, 0) : n][::-1], tokens[n + 1 : n + 3]
    if _is_joined(before) or _is_joined(after) or after[:1] == ["/"]:
        return True
    previous = before[0].lower() if before else PAUSE
    if word == "u":
        return False
    if _LETTERED.fullmatch(previous) or previous[0].isdigit() or (word == "d" and previous in ":;="):
        return True
    return any(len(side) == 2 and side[0] == "or" and _is_letter(side[1]) for side in (before, after))


def is_name(tokens: Sequence[str], n: int) -> bool:
    """Whether capitals show a token to be a name, as in Lil Kim."""
    token = tokens[n]
    if token == token.lower() or token == "U":
        return False
    before, after = tokens[max(n - 2, 0) : n], tokens[n + 1 : n + 3]
    if token.isupper() and len(token) > 1:
        return len(token) < 4 and not any(other.isupper() and other != "I" for other in (*before, *after))
    if len(token) == 1 and any(other.isupper() and len(other) > 1 for other in (*before[-1:], *after[:1])):
        return False
    opens = not before or before[-1][0] in _SENTENCE_ENDS or not is_word(before[-1])
    return not opens or any(other.istitle() and len(other) > 1 for other in after[:1])


def _is_joined(outward: Sequence[str]) -> bool:
    if len(outward) < 2 or outward[0] not in _JOINERS:
        return False
    return outward[0] in "-/" or _is_letter(outward[1])


def _is_letter(token: str) -> bool:
    return len(token) == 1 and token.isalpha() and token not in "iI"
