"""Turns what the models expect into the words that a writer is offered."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from services.language.ml.ngrams import END, MARKERS
from services.language.pack import Pack
from services.language.prediction.distributions import COUNSELLING, Blend, Distribution, recent_distribution
from services.language.prediction.drafts import (
    key_of,
    rest_of,
    split_draft,
    suited,
    typed_message,
    typed_stream,
)
from services.language.prediction.lstms import CounsellingLstm, LetterLstm, WordLstm
from services.language.prediction.team import PART, TeamWords
from services.language.spelling import Speller
from services.language.text.characters import folded
from services.language.text.profanity import is_offensive
from services.language.varieties import ENGLISH, UNDETERMINED

_SPARE_CANDIDATES = 6
_TYPED_PAST = 0.02
_CLEAR_FAVOURITE = 0.25
_FINISHED = 0.9
_WORTH_A_PLACE = 0.005
_COMMON = 1e-5
_MOST_PREFIXES_KEPT = 100
_LETTERS_TO_GUESS_FROM = 3
_CONTINUATION_CHOICES = 4
_LETTER_LSTM_WEIGHT = 0.25

Probabilities = dict[str, float]

_THREAD_MESSAGES = 8
_THREAD_LETTERS = 320
_WORDS_OF_CONTEXT = 24
_TEAM_WEIGHT = 0.5
_NEW_VARIETY_WEIGHT = 4.0
_COUNSELLING_IN_ENGLISH = 0.85
_COUNSELLING_ELSEWHERE = 0.4
"""Outside English, the answering side is known only from a few model-written replies."""
_ANSWERING_ODDS_IN_ENGLISH, _ANSWERING_ODDS_ELSEWHERE = 3.0, 0.3
_CONTINUATION_WORDS = 4
_CONFIDENT = 0.5
_FORECASTS_KEPT = 6  # half a megabyte each


class Forecast:
    """What may come at one place in a draft. It lasts while the word there is being typed."""

    def __init__(
        self,
        typed: list[str],
        keys: list[str],
        variety: str,
        sources: list[Distribution],
        letters: LetterLstm | None,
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
        return self._probability(word) > _COMMON

    def guesses(self, prefix: str) -> Probabilities:
        """How the character LSTM would finish the word, best first."""
        if not self._letters or len(prefix) < _LETTERS_TO_GUESS_FROM or is_offensive(prefix):
            return {}
        probabilities = self._letters.finish(self._keys, prefix, self.variety)
        return _best_first(
            {word: probability for word, probability in probabilities.items() if key_of(word) == word}
        )

    def choices(self, prefix: str, least: float) -> Probabilities:
        """The likeliest ways on, END among them, with their probabilities given the prefix.

        The character LSTM is slow, so it is not asked unless it could lift a word to `least`.
        """
        likeliest = list(self._likeliest(prefix, _CONTINUATION_CHOICES))[:_CONTINUATION_CHOICES]
        if not likeliest:
            return self.guesses(prefix)
        words = likeliest if prefix else [*likeliest, END]
        total = sum(source.total(prefix) for source in self._sources)
        probabilities = {word: self._probability(word) / total for word in words}
        likeliest_word = max(probabilities[word] for word in likeliest)
        if self._letters and likeliest_word + _LETTER_LSTM_WEIGHT * (1 - likeliest_word) >= least:
            by_letters = self._letters.probabilities(self._keys, prefix, words, self.variety)
            for word, spelt in zip(words, by_letters.tolist(), strict=True):
                probabilities[word] += _LETTER_LSTM_WEIGHT * (spelt - probabilities[word])
        return probabilities

    def written(self, word: str, typed: str) -> str:
        form = next((source.forms[word] for source in self._sources if word in source.forms), word)
        return suited(form, typed, self._typed)

    def _ranked(self, prefix: str, limit: int, typed_past: set[str]) -> list[str]:
        probabilities = self._likeliest(prefix, limit + _SPARE_CANDIDATES)
        total = sum(probabilities.values())
        if probabilities.get(prefix, 0) > _FINISHED * total:
            probabilities = {
                word: probability
                for word, probability in probabilities.items()
                if probability > _WORTH_A_PLACE * total
            }
        else:
            probabilities.pop(prefix, None)
        clear_favourite = _CLEAR_FAVOURITE * sum(probabilities.values())
        for word in typed_past.intersection(probabilities):
            if probabilities[word] < clear_favourite:  # a fast typist may not have looked
                probabilities[word] *= _TYPED_PAST
        return list(_best_first(probabilities))[:limit]

    def _likeliest(self, prefix: str, limit: int) -> Probabilities:
        words = dict.fromkeys(word for source in self._sources for word in source.best(prefix, limit))
        return _best_first({word: self._probability(word) for word in words if key_of(word) == word})

    def _probability(self, word: str) -> float:
        return sum(source.of(word) for source in self._sources)


def _best_first(probabilities: Mapping[str, float]) -> Probabilities:
    return dict(sorted(probabilities.items(), key=lambda item: -item[1]))


class Predictor:
    """Safe to share between threads. A pack without LSTMs is served by its n-grams alone.

    `answering` says whether a moderator is writing or someone of the audience. None leaves it to the text.
    """

    def __init__(self, pack: Pack) -> None:
        part = pack.part(PART)
        lstm = WordLstm(pack.part("word_lstm")) if "word_lstm" in pack else None
        self._blend = Blend(part, lstm)
        self._counselling = _counselling(pack, lstm) if COUNSELLING in pack else None
        self._letters = LetterLstm(pack.part("letter_lstm")) if "letter_lstm" in pack else None
        self._speller = Speller(pack) if "spelling" in pack else None
        self._line = TeamWords.of_line(part)
        self.varieties = sorted({*self._blend.varieties, *self._line.varieties, UNDETERMINED})
        self._forecast = lru_cache(maxsize=_FORECASTS_KEPT)(self._read)

    def complete(
        self,
        text: str,
        variety: str | None = None,
        *,
        thread: Sequence[str] = (),
        team: TeamWords | None = None,
        answering: bool | None = None,
        limit: int = 3,
    ) -> list[str]:
        """Whole words, best first, for the word being typed, or for the next one if none is."""
        before, typed = split_draft(text)
        if typed is None:
            return []
        forecast = self._forecast(before, variety, _latest(thread), team, answering)
        prefix = folded(typed)
        words = forecast.known_words(prefix, limit)
        if len(words) < limit:
            words = [*words, *self._respelled(prefix, forecast.variety)]
            if not forecast.is_common(prefix):
                words += (word for word in forecast.guesses(prefix) if word != prefix)
        return [forecast.written(word, typed) for word in list(dict.fromkeys(words))[:limit]]

    def continuation(
        self,
        text: str,
        variety: str | None = None,
        *,
        thread: Sequence[str] = (),
        team: TeamWords | None = None,
        answering: bool | None = None,
        confident: bool = False,
    ) -> str:
        """A few words to append to the draft. If `confident`, only as many as are likely to be right."""
        before, typed = split_draft(text)
        if typed is None:
            return ""
        added = "" if typed or not before or before[-1].isspace() else " "
        certainty = 1.0
        words: list[str] = []
        while len(words) < _CONTINUATION_WORDS:
            forecast = self._forecast(before, variety, _latest(thread), team, answering)
            prefix = folded(typed)
            probabilities = forecast.choices(prefix, _CONFIDENT / certainty if confident else 0)
            probabilities = {
                word: probability for word, probability in probabilities.items() if word not in words
            }
            if not added.strip() and not confident:
                probabilities.pop(END, None)
            word = max(probabilities, key=probabilities.__getitem__, default=END)
            certainty *= probabilities.get(word, 0)
            if word == END or (confident and certainty < _CONFIDENT):
                break
            form = forecast.written(word, typed)
            added += f"{rest_of(form, prefix)} "
            words.append(word)
            before, typed, variety = f"{before}{form} ", "", forecast.variety
        return added.rstrip()

    def _respelled(self, word: str, variety: str) -> list[str]:
        """The standard spelling of a variant, if it has one that may be offered."""
        standard = key_of(self._speller.standard(word, variety)) if self._speller and word else word
        return [] if standard == word or standard in MARKERS else [standard]

    def _read(
        self,
        before: str,
        variety: str | None,
        thread: tuple[str, ...],
        team: TeamWords | None,
        answering: bool | None,
    ) -> Forecast:
        typed = typed_stream(before)
        keys = [key_of(word) for word in typed]
        earlier, earlier_keys = _read_thread(thread)
        recent = [*earlier_keys, *keys]
        # The window moves in jumps, so that the word LSTM's remembered states stay of use.
        context = keys[max(0, len(keys) // _WORDS_OF_CONTEXT * _WORDS_OF_CONTEXT - 8) :]

        variety = variety or UNDETERMINED
        nearest = variety
        if variety not in self._blend.varieties:
            nearest = self._blend.likeliest_variety(recent[-_WORDS_OF_CONTEXT:])
        teams = [words for words in (team, self._line) if words and words.varieties]
        is_new = variety not in (nearest, UNDETERMINED) and any(variety in words.varieties for words in teams)
        variety = variety if is_new else nearest
        weight = _NEW_VARIETY_WEIGHT if is_new else _TEAM_WEIGHT
        sources = [words.distribution(keys[-2], keys[-1], variety, weight) for words in teams]
        sources += self._starter_sources([self._known(word, nearest) for word in context], nearest, answering)
        sources.append(recent_distribution(recent, [*earlier, *typed]))
        return Forecast(typed, context, variety, sources, self._letters)

    def _starter_sources(self, stream: list[str], variety: str, answering: bool | None) -> list[Distribution]:
        """Everyday text, and beside it the answering side's, as far as the writer is on that side."""
        if answering is False or not self._counselling or variety not in self._counselling.varieties:
            return [self._blend.distribution(stream, variety, 1)]
        share = _COUNSELLING_IN_ENGLISH if variety == ENGLISH else _COUNSELLING_ELSEWHERE
        if answering is None:
            ratios = self._counselling.likelihoods(stream, variety) / self._blend.likelihoods(stream, variety)
            odds = _ANSWERING_ODDS_IN_ENGLISH if variety == ENGLISH else _ANSWERING_ODDS_ELSEWHERE
            odds *= float(np.prod(share * ratios + 1 - share))
            share *= odds / (1 + odds)
        return [
            self._blend.distribution(stream, variety, 1 - share),
            self._counselling.distribution(stream, variety, share),
        ]

    def _known(self, word: str, variety: str) -> str:
        """A spelling that the models have never seen is read as its standard one."""
        return word if word in self._blend.vocabulary else next(iter(self._respelled(word, variety)), word)


def _counselling(pack: Pack, lstm: WordLstm | None) -> Blend:
    """Its output layer fits only the LSTM that it was trained over."""
    part = pack.part(COUNSELLING)
    if lstm and part.data["lstm"] == pack.entries["word_lstm"]["sha256"]:
        return Blend(part, CounsellingLstm(part, lstm))
    return Blend(part, None)


@lru_cache(maxsize=_FORECASTS_KEPT)
def _read_thread(thread: tuple[str, ...]) -> tuple[list[str], list[str]]:
    typed = [word for message in thread for word in typed_message(message)]
    return typed, [key_of(word) for word in typed]


def _latest(thread: Sequence[str]) -> tuple[str, ...]:
    return tuple(message[:_THREAD_LETTERS] for message in thread[-_THREAD_MESSAGES:])
