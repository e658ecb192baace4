"""What may come at one place in a draft. A forecast lasts while the word there is being typed."""

from collections.abc import Mapping

from services.language.prediction.drafts import END, key_of
from services.language.prediction.forms import suited
from services.language.prediction.letter_lstm import LetterLstm
from services.language.prediction.odds import Odds
from services.language.text.profanity import is_offensive

_SPARE_CANDIDATES = 6
_TYPED_PAST = 0.02
_CLEAR_FAVOURITE = 0.25
_FINISHED = 0.9
_WORTH_A_PLACE = 0.005
_COMMON = 1e-5
_MOST_PREFIXES_KEPT = 100
_LETTERS_TO_GUESS_FROM = 3
_CONTINUATION_CHOICES = 4
_LETTER_LSTM_SAY = 0.25

Chances = dict[str, float]


class Forecast:
    def __init__(
        self, typed: list[str], keys: list[str], variety: str, sources: list[Odds], letters: LetterLstm | None
    ) -> None:
        self.variety = variety
        self._typed = typed
        self._keys = keys
        self._sources = sources
        self._letters = letters if letters and variety in letters.varieties else None
        self._offered: dict[tuple[str, int], list[str]] = {}

    def known_words(self, prefix: str, limit: int) -> list[str]:
        """Best first. Those offered at an earlier letter, and not taken, give way unless one stands out."""
        typed_past: set[str] = set()
        offers: list[str] = []
        for beginning in (prefix[:length] for length in range(len(prefix) + 1)):
            offers = self._offered.get((beginning, limit)) or self._ranked(beginning, limit, typed_past)
            if not offers:
                break
            if len(self._offered) < _MOST_PREFIXES_KEPT:
                self._offered[beginning, limit] = offers
            typed_past.update(offers)
        return offers

    def is_common(self, word: str) -> bool:
        return self._chance(word) > _COMMON

    def guesses(self, prefix: str) -> Chances:
        """How the character LSTM would finish the word, best first."""
        if not self._letters or len(prefix) < _LETTERS_TO_GUESS_FROM or is_offensive(prefix):
            return {}
        chances = self._letters.finish(self._keys, prefix, self.variety)
        return _best_first({word: chance for word, chance in chances.items() if key_of(word) == word})

    def choices(self, prefix: str, least: float) -> Chances:
        """The likeliest ways on, END among them, with their chances given the prefix.

        The character LSTM is slow, so it is not asked unless it could lift a word to `least`.
        """
        likeliest = list(self._likeliest(prefix, _CONTINUATION_CHOICES))[:_CONTINUATION_CHOICES]
        if not likeliest:
            return self.guesses(prefix)
        words = likeliest if prefix else [*likeliest, END]
        total = sum(odds.total(prefix) for odds in self._sources)
        chances = {word: self._chance(word) / total for word in words}
        likeliest_word = max(chances[word] for word in likeliest)
        if self._letters and likeliest_word + _LETTER_LSTM_SAY * (1 - likeliest_word) >= least:
            opinions = self._letters.chances(self._keys, prefix, words, self.variety)
            for word, opinion in zip(words, opinions.tolist(), strict=True):
                chances[word] += _LETTER_LSTM_SAY * (opinion - chances[word])
        return chances

    def written(self, word: str, typed: str) -> str:
        form = next((odds.forms[word] for odds in self._sources if word in odds.forms), word)
        return suited(form, typed, self._typed)

    def _ranked(self, prefix: str, limit: int, typed_past: set[str]) -> list[str]:
        chances = self._likeliest(prefix, limit + _SPARE_CANDIDATES)
        total = sum(chances.values())
        if chances.get(prefix, 0) > _FINISHED * total:
            chances = {word: chance for word, chance in chances.items() if chance > _WORTH_A_PLACE * total}
        else:
            chances.pop(prefix, None)
        clear_favourite = _CLEAR_FAVOURITE * sum(chances.values())
        for word in typed_past.intersection(chances):
            if chances[word] < clear_favourite:  # a fast typist may not have looked
                chances[word] *= _TYPED_PAST
        return list(_best_first(chances))[:limit]

    def _likeliest(self, prefix: str, limit: int) -> Chances:
        words = dict.fromkeys(word for odds in self._sources for word in odds.best(prefix, limit))
        return _best_first({word: self._chance(word) for word in words if key_of(word) == word})

    def _chance(self, word: str) -> float:
        return sum(odds.of(word) for odds in self._sources)


def _best_first(chances: Mapping[str, float]) -> Chances:
    return dict(sorted(chances.items(), key=lambda item: -item[1]))
