"""Everything that is worked out about a message. The command line and the server both use this."""

import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import sub
from typing import TYPE_CHECKING

import numpy as np

from services.language.dictionary import DictionaryEntry
from services.language.ml.features import MAX_TOKENS, Batch
from services.language.ml.linear import Probabilities
from services.language.pack import Pack
from services.language.reader import Reader, Reading
from services.language.sentiment.model import LABELS, PART, SentimentModel
from services.language.text.tokens import token_ends
from services.language.varieties import UNDETERMINED
from services.language.variety.evidence import of_message

if TYPE_CHECKING:
    from services.language.word_language.model import WordLanguages

_CHARACTERS_AT_ONCE = 150_000
_MESSAGE_OVERHEAD = 20
_REMEMBERED_WORDS = 150_000
_MAX_REMEMBERED_CHARACTERS = 20_000_000
_MAX_REASONS = 5
_MINOR_REASON = 0.25
"""A word is not shown if it counted for less than this share of the strongest."""


@dataclass(slots=True)
class Token:
    text: str
    start: int
    end: int
    normalised: str
    language: str


@dataclass(slots=True)
class TextAnalysis:
    text: str
    normalised: str
    variety: str
    variety_confidence: float
    sentiment: str
    sentiment_confidence: float
    words: float
    """How many words the variety rests on."""
    tokens: list[Token] | None = None
    variety_words: list[str] | None = None
    """The words that drove the answer, strongest first."""
    sentiment_words: list[str] | None = None

    @property
    def evidence(self) -> dict[str, float]:
        """For `evidence.added`."""
        return of_message(self.variety, self.variety_confidence, self.words)


class Analyser:
    """A text gets the same answer alone as in any batch. Threads may share an analyser, and take turns.

    `expected` names the line's varieties: close calls go their way, and any other variety is `und`.
    It starts afresh once it knows `remembered` words, each of which takes about 600 bytes.
    """

    def __init__(
        self,
        pack: Pack,
        expected: Collection[str] = (),
        dictionary: Sequence[DictionaryEntry] = (),
        remembered: int = _REMEMBERED_WORDS,
    ) -> None:
        self._most_words = remembered
        self._pack = pack
        self._lock = threading.Lock()
        self._reader = Reader(pack, expected, dictionary)
        self._vocabulary, labels = self._reader.vocabulary, self._reader.labels
        self._sentiment = SentimentModel(pack.part(PART), self._vocabulary, labels, dictionary)
        self._characters_seen = 0
        self.varieties = [label for label in labels if label != UNDETERMINED]

    def analyse(
        self, texts: Sequence[str], *, tokens: bool = False, explain: bool = False
    ) -> list[TextAnalysis]:
        analyses: list[TextAnalysis] = []
        for batch in batches(texts):
            with self._lock:
                self._bound_memory(batch)
                reading = self._reader.read(batch)
                answers = self._answers(batch, reading)
                if tokens:
                    self._add_tokens(answers, reading)
                if explain:
                    self._add_reasons(answers, reading)
            analyses += answers
        return analyses

    def _answers(self, texts: Sequence[str], reading: Reading) -> list[TextAnalysis]:
        probabilities = self._sentiment.predict(reading.standards, reading.likeliest)
        confidences = reading.confidences.round(3).tolist()
        return list(
            map(
                TextAnalysis,
                texts,
                self._normalised(texts, reading),
                reading.varieties,
                confidences,
                map(LABELS.__getitem__, probabilities.argmax(axis=1).tolist()),
                probabilities.max(axis=1).round(3).tolist(),
                reading.words.tolist(),
            )
        )

    def _normalised(self, texts: Sequence[str], reading: Reading) -> list[str]:
        normalised = list(texts)
        changed = np.flatnonzero(
            np.logical_or.reduceat(reading.tokens.rows != reading.standards.rows, reading.tokens.starts)
        )
        typed, standard = (
            self._vocabulary.messages(batch.only(changed)) for batch in (reading.tokens, reading.standards)
        )
        for n, tokens, standards in zip(changed.tolist(), typed, standard, strict=True):
            normalised[n] = _respelt(texts[n], tokens, standards)
        return normalised

    def _add_tokens(self, answers: Sequence[TextAnalysis], reading: Reading) -> None:
        typed, standard = map(self._vocabulary.messages, (reading.tokens, reading.standards))
        languages = self._word_languages.tag(typed, [self._reader.labels[n] for n in reading.likeliest])
        for answer, tokens, standards, tags in zip(answers, typed, standard, languages, strict=True):
            ends = token_ends(answer.text, tokens)
            starts = map(sub, ends, map(len, tokens))
            answer.tokens = list(map(Token, tokens, starts, ends, standards, tags))

    def _add_reasons(self, answers: Sequence[TextAnalysis], reading: Reading) -> None:
        """Leaves out each word in turn, and sees how much less sure that makes each model."""
        openings = reading.tokens.openings(MAX_TOKENS), reading.standards.openings(MAX_TOKENS)
        for n, (answer, variety) in enumerate(zip(answers, reading.likeliest, strict=True)):
            tokens, standards = (batch.only(slice(n, n + 1)).rows for batch in openings)
            words = np.array([-1, *dict.fromkeys(tokens[1:].tolist())])
            kept = tokens != words[:, None]
            typed, standard = (
                Batch.sized(rows[kept.nonzero()[1]], kept.sum(axis=1)) for rows in (tokens, standards)
            )
            shown = self._vocabulary.strings(words[1:])
            answer.variety_words = []
            if answer.variety != UNDETERMINED:
                answer.variety_words = _strongest(shown, self._reader.probabilities(typed)[0][:, variety])
            probabilities = self._sentiment.predict(standard, np.full(len(words), variety))
            answer.sentiment_words = _strongest(shown, probabilities[:, LABELS.index(answer.sentiment)])

    @cached_property
    def _word_languages(self) -> "WordLanguages":
        from services.language.word_language.model import WordLanguages

        return WordLanguages(self._pack)

    def _bound_memory(self, batch: Sequence[str]) -> None:
        if (
            self._vocabulary.remembered() > self._most_words
            or self._characters_seen > _MAX_REMEMBERED_CHARACTERS
        ):
            self._vocabulary.forget()
            self._characters_seen = 0
        self._characters_seen += sum(map(len, batch))


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + _MESSAGE_OVERHEAD
        if size >= _CHARACTERS_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _respelt(text: str, tokens: Sequence[str], standards: Sequence[str]) -> str:
    """The text with its tokens replaced, and its spacing as it was."""
    parts: list[str] = []
    copied = 0
    for token, standard, end in zip(tokens, standards, token_ends(text, tokens), strict=True):
        if token != standard:
            parts += text[copied : end - len(token)], standard
            copied = end
    return "".join(parts) + text[copied:]


def _strongest(words: Sequence[str], probabilities: Probabilities) -> list[str]:
    """`probabilities` has the answer's with every word, and then without each."""
    probabilities = probabilities.clip(1e-12, 1 - 1e-12)
    odds = np.log(probabilities / (1 - probabilities))
    losses = (odds[0] - odds[1:]).round(3)
    strongest = np.argsort(-losses, kind="stable")[:_MAX_REASONS]
    return [words[n] for n in strongest if losses[n] > _MINOR_REASON * losses.max(initial=0)]
