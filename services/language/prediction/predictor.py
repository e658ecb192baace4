"""Turns what the models expect into the words that a writer is offered."""

from collections.abc import Sequence
from functools import lru_cache

from services.language.pack import Pack
from services.language.prediction.blend import Blend
from services.language.prediction.drafts import END, MARKERS, key_of, split_draft, typed_message, typed_stream
from services.language.prediction.forecast import Forecast
from services.language.prediction.forms import rest_of
from services.language.prediction.letter_lstm import LetterLstm
from services.language.prediction.odds import recent_odds
from services.language.prediction.team import PART, TeamWords
from services.language.prediction.word_lstm import WordLstm
from services.language.spelling import Speller
from services.language.text.characters import folded
from services.language.varieties import UNDETERMINED

_THREAD_MESSAGES = 8
_THREAD_LETTERS = 320
_WORDS_OF_CONTEXT = 24
_TEAM_WEIGHT = 0.5
_NEW_VARIETY_WEIGHT = 4.0
_CONTINUATION_WORDS = 4
_CONFIDENT = 0.5
_FORECASTS_KEPT = 6  # half a megabyte each


class Predictor:
    """Safe to share between threads. A pack without LSTMs is served by its n-grams alone."""

    def __init__(self, pack: Pack) -> None:
        part = pack.part(PART)
        self._blend = Blend(part, WordLstm(pack.part("word_lstm")) if "word_lstm" in pack else None)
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
        limit: int = 3,
    ) -> list[str]:
        """Whole words, best first, for the word being typed, or for the next one if none is."""
        before, typed = split_draft(text)
        if typed is None:
            return []
        forecast = self._forecast(before, variety, _latest(thread), team)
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
            forecast = self._forecast(before, variety, _latest(thread), team)
            prefix = folded(typed)
            chances = forecast.choices(prefix, _CONFIDENT / certainty if confident else 0)
            chances = {word: chance for word, chance in chances.items() if word not in words}
            if not added.strip() and not confident:
                chances.pop(END, None)
            word = max(chances, key=chances.__getitem__, default=END)
            certainty *= chances.get(word, 0)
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
        self, before: str, variety: str | None, thread: tuple[str, ...], team: TeamWords | None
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
        sources = [words.odds(keys[-2], keys[-1], variety, weight) for words in teams]
        sources.append(self._blend.odds([self._known(word, nearest) for word in context], nearest))
        sources.append(recent_odds(recent, [*earlier, *typed]))
        return Forecast(typed, context, variety, sources, self._letters)

    def _known(self, word: str, variety: str) -> str:
        """A spelling that the models have never seen is read as its standard one."""
        return word if word in self._blend.vocabulary else next(iter(self._respelled(word, variety)), word)


@lru_cache(maxsize=_FORECASTS_KEPT)
def _read_thread(thread: tuple[str, ...]) -> tuple[list[str], list[str]]:
    typed = [word for message in thread for word in typed_message(message)]
    return typed, [key_of(word) for word in typed]


def _latest(thread: Sequence[str]) -> tuple[str, ...]:
    return tuple(message[:_THREAD_LETTERS] for message in thread[-_THREAD_MESSAGES:])
