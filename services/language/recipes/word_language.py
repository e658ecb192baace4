"""The word-language part. Only Hindi has tagged words, so what they teach is carried to the other hosts.

A teacher model learns from the Hindi tags how a word's use in untagged messages shows its language: how
much commoner it is there than in English, and what company it keeps. It then rates every host's words.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier

from services.language.ml.features import Batch, Floats, Indices, Lookup, Spelt, form_of
from services.language.ml.linear import Linear, Stacker
from services.language.ml.optimisation import DesignMatrix, fit_weights
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, Row, sources_of
from services.language.recipes.spelling_sources import WORD_LIST_SOURCE, english_word_list, rows_by_language
from services.language.recipes.stacker import fit_stacker
from services.language.spelling.sounds import CREOLES, HINDI
from services.language.text.memo import Memo
from services.language.text.tokens import pieces
from services.language.varieties import ENGLISH
from services.language.word_language.model import (
    PART,
    STEP,
    Ratings,
    RatingTable,
    Words,
    has_language,
    listed_keys,
    stacker_inputs,
)

Flags = NDArray[np.bool_]

_RARE_IN_ENGLISH = 1e-7
_HOST_RATIO = 25
_WELL_ATTESTED = 4

_BUCKETS = 2**17
_LETTER_STEP = 0.3
_LEAST_USES = 2
_FOLDS = 6
_TEACHER_VOTES = 3.0
"""The teacher's rating of a word counts for as much as this many tags of it."""
_SLIP = 0.001
_MAX_LOGIT = 12
_FUNCTION_WORD_SHARE = 1e-3
_WELL_KNOWN = 10
_LONGEST_HOMOGRAPH = 3
_NO_COMMONER = 1.0
_SIGN_DIRECTIONS = (1, 1, 1, -1, 0, 0, 0)
"""Whether more of each of `_signs` can only speak for the host, or only against it."""
_LOOKS = 0
_LOOKS_ENGLISH = -2


@dataclass(frozen=True)
class UntaggedTexts:
    """Each language's untagged messages as one stream of rows of `forms`. Row 0 ends a message."""

    forms: list[str]
    streams: Mapping[str, Indices]
    in_books: Floats
    """Each form's share of English books."""

    def counts(self, language: str) -> Indices:
        counts = np.bincount(self.streams[language], minlength=len(self.forms))
        counts[0] = 0
        return counts

    def shares(self, language: str) -> Floats:
        return (self.counts(language) / len(self.streams[language])).astype(np.float32)

    def commonness(self, language: str) -> Floats:
        return np.asarray(np.log1p(self.shares(language) * 1e5))

    def log_ratios(self, host: str) -> Floats:
        """How much commoner each form is in a host's messages than in English."""
        english = (self.shares(ENGLISH) + self.in_books) / 2
        ratios: Floats = np.log(self.shares(host) + 1e-9) - np.log(english + _RARE_IN_ENGLISH)
        return ratios

    def sure_words(self, language: str) -> Flags:
        uses = self.counts(language)
        if language == ENGLISH:
            return uses >= np.where(self.in_books > 0, 1, _WELL_ATTESTED)
        unheard_of = (self.counts(ENGLISH) == 0) & (self.in_books == 0) & (uses > 0)
        far_commoner = (uses >= _WELL_ATTESTED) & (self.log_ratios(language) > np.log(_HOST_RATIO))
        return np.asarray(unheard_of | far_commoner)

    def company(self, host: str) -> Floats:
        """How much less English each form's neighbours are than the host's words at large."""
        stream, uses = self.streams[host], self.counts(host)
        leanings = np.tanh((self.log_ratios(host) - 1.5) / 2)[stream] * (stream > 0)
        sums = np.bincount(stream, np.roll(leanings, 1) + np.roll(leanings, -1), len(uses)) * (uses > 0)
        return np.asarray((sums - 2 * uses * leanings.mean()) / (2 * uses + _WELL_ATTESTED), np.float32)


@dataclass(frozen=True)
class Tagged:
    words: Words
    rows: Indices
    is_hindi: Flags
    is_english: Flags


def numbered(untagged: Mapping[str, Sequence[Row]], tagged: Sequence[Row]) -> tuple[UntaggedTexts, Tagged]:
    """Tagged messages are kept out of the streams, so that their words are as novel as a new message's."""
    numbers = {"": 0}

    def number(token: str) -> int:
        return numbers.setdefault(form_of(token), len(numbers))

    words = Memo[str, list[int]](lambda chunk: [*map(number, filter(has_language, pieces(chunk)))])
    kept_out = {row["text"] for row in tagged}

    def stream(rows: Sequence[Row]) -> Indices:
        texts = (row["text"] for row in rows if row["text"] not in kept_out)
        messages = (chain(*map(words.__getitem__, text.split()), [0]) for text in texts)
        return np.fromiter(chain.from_iterable(messages), np.intp)

    streams = {language: stream(rows) for language, rows in untagged.items()}
    tokens = (
        (message, token, tag)
        for message, row in enumerate(tagged)
        for typed, tag in zip(row["tokens"], row["tags"], strict=True)
        for token in pieces(typed)
    )
    found = (
        (place, message, token.istitle(), number(token), tag)
        for place, (message, token, tag) in enumerate(tokens)
        if has_language(token)
    )
    places, messages, capitalised, rows, tags = map(np.array, zip(*found, strict=True))
    books = english_word_list()
    texts = UntaggedTexts(
        list(numbers), streams, np.array([books.get(form, 0) for form in numbers], np.float32)
    )
    return texts, Tagged(Words(places, messages, capitalised), rows, tags == HINDI, tags == ENGLISH)


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    untagged, tagged_rows = rows_by_language(corpora), corpora.rows("word-language/train")
    texts, tagged = numbered(untagged, tagged_rows)
    hosts = sorted(untagged.keys() - {ENGLISH})
    letters = Letters(texts.forms)
    weights = letters.of_sure_words(texts, hosts)
    signs = {host: _signs(texts, host, letters.grams @ weights[:, n]) for n, host in enumerate(hosts)}
    trusted, teacher_of = _trusted(texts, tagged), partial(Teacher, signs[HINDI], letters, tagged)
    table = _rating_table(texts, letters, weights, signs, teacher_of(trusted))
    stacker = _stacker(texts, tagged, trusted, teacher_of)
    sources = [*sources_of(chain(tagged_rows, *untagged.values())), WORD_LIST_SOURCE]
    return {PART: Part({**table.saved(), **stacker.saved()}, {"hosts": hosts}, sources)}


class Letters:
    """Fits linear models to the letters of some words."""

    def __init__(self, forms: Sequence[str]) -> None:
        self.spelt = Spelt.of(forms)
        nothing = np.zeros(1, np.uint64)
        no_messages = Batch.sized(np.zeros(1, np.intp), np.ones(1, np.intp))
        without_words = replace(self.spelt, words=self.spelt.words * nothing)
        self.grams = DesignMatrix.of(no_messages, without_words, nothing, _BUCKETS).spellings

    def fitted(self, votes: Floats, offsets: Floats | None = None, **settings: Any) -> Floats:
        """Weights for each column of `votes` against the last. Words with votes have offsets."""
        used = np.flatnonzero(votes.any(axis=1))
        importance = votes[used].sum(axis=1, dtype=np.float32)
        targets = (votes[used] / importance[:, None]).astype(np.float32)
        uses = sparse.eye_array(len(votes), dtype=np.float32, format="csr")[used]
        design = DesignMatrix(uses, self.grams, sparse.csr_array((len(used), _BUCKETS), dtype=np.float32))
        start = 0 if offsets is None else np.pad(offsets[:, None], ((0, 0), (0, 1)))
        weights = fit_weights(design, targets, importance, offsets=start, **settings)
        return weights[:, :-1] - weights[:, -1:]

    def of_sure_words(self, texts: UntaggedTexts, hosts: Sequence[str]) -> Floats:
        votes = [texts.sure_words(name) * np.log1p(texts.counts(name)) for name in (*hosts, ENGLISH)]
        return self.fitted(np.column_stack(votes), shrinkage=0.15, steps=50)


class Teacher:
    """What some of the Hindi tags teach: about any host's words, and about Hindi's own."""

    def __init__(self, hindi_signs: Floats, letters: Letters, tagged: Tagged, used_tags: Flags) -> None:
        chosen = (tagged.is_hindi & used_tags, tagged.is_english & used_tags)
        self._tags = np.column_stack([np.bincount(tagged.rows, one, len(hindi_signs)) for one in chosen])
        self._hindi_signs, self._grams = hindi_signs, letters.grams
        used = np.unique(tagged.rows[used_tags])
        votes = self._tags / np.sqrt(self._tags.sum(axis=1, keepdims=True).clip(1))
        self._model = HistGradientBoostingClassifier(
            max_iter=80,
            max_depth=4,
            min_samples_leaf=40,
            monotonic_cst=_SIGN_DIRECTIONS,
            early_stopping=False,
        )
        self._model.fit(
            np.tile(hindi_signs[used], (2, 1)), np.repeat([1, 0], len(used)), votes[used].T.ravel()
        )
        self.correction = letters.fitted(votes, self.logits(hindi_signs[used]), shrinkage=0.3, steps=20)
        """What the tags add to the weights of Hindi's letters."""

    def logits(self, signs: Floats) -> Floats:
        return np.asarray(self._model.decision_function(signs), np.float32)

    def of_hindi(self, rows: Indices) -> Floats:
        probabilities = expit(
            self.logits(self._hindi_signs[rows]) + self._grams[rows] @ self.correction[:, 0]
        )
        tags = self._tags[rows]
        probabilities = (_TEACHER_VOTES * probabilities + tags @ [1 - _SLIP, _SLIP]) / (
            _TEACHER_VOTES + tags.sum(axis=1)
        )
        return np.asarray(logit(probabilities), np.float32)


def _rating_table(
    texts: UntaggedTexts, letters: Letters, weights: Floats, signs: Mapping[str, Floats], teacher: Teacher
) -> RatingTable:
    keys, entries = [], []
    for language in (*signs, ENGLISH):
        listed = texts.counts(language) >= _LEAST_USES
        if language == ENGLISH:
            logits = np.zeros(listed.sum(), np.float32)
        else:
            listed |= texts.sure_words(ENGLISH) & (signs[language][:, _LOOKS] > _LOOKS_ENGLISH)
            rows = np.flatnonzero(listed)
            logits = teacher.of_hindi(rows) if language == HINDI else teacher.logits(signs[language][rows])
            if language in CREOLES:  # most of a creole's words are English too, and are tagged as that
                english = texts.sure_words(ENGLISH) & (texts.in_books > 0) & ~texts.sure_words(language)
                logits[english[rows]] = -_MAX_LOGIT
        keys.append(listed_keys(letters.spelt, language)[listed])
        entries.append(
            np.column_stack([logits.clip(-_MAX_LOGIT, _MAX_LOGIT), texts.commonness(language)[listed]])
        )
    table = Lookup.of(np.concatenate(keys), (np.concatenate(entries) / STEP).round().astype(np.int8))
    corrected = weights + teacher.correction * np.array([host == HINDI for host in signs])
    return RatingTable(list(signs), Linear.rounded(corrected, _LETTER_STEP), table)


def _signs(texts: UntaggedTexts, host: str, looks: Floats) -> Floats:
    """What hints at each form's language, in terms that mean the same for every host."""
    uses = texts.counts(host)
    ratios = np.where(uses > 0, texts.log_ratios(host), np.nan)
    lengths = np.array([len(form) for form in texts.forms])
    columns = [looks, ratios, texts.company(host), texts.in_books, texts.counts(ENGLISH), uses, lengths]
    return np.column_stack(columns).astype(np.float32)


def _trusted(texts: UntaggedTexts, tagged: Tagged) -> Flags:
    """Many tags call "road", or "are" amid English, Hindi, and "hote" English. Users would be misled."""
    amid_english = np.roll(tagged.is_english, 1) & np.roll(tagged.is_english, -1)
    surely_english = amid_english & (texts.shares(ENGLISH) > _FUNCTION_WORD_SHARE)[tagged.rows]
    is_long = np.array([len(form) > _LONGEST_HOMOGRAPH for form in texts.forms])
    everyday = is_long & (texts.counts(ENGLISH) >= _WELL_KNOWN) & (texts.in_books > 0)
    surely_english |= (everyday & (texts.log_ratios(HINDI) < _NO_COMMONER))[tagged.rows]
    only_hindi = (texts.counts(HINDI) >= _WELL_KNOWN) & (texts.counts(ENGLISH) == 0) & (texts.in_books == 0)
    surely_hindi = (only_hindi & (texts.company(HINDI) > 0))[tagged.rows]
    trusted: Flags = (tagged.is_hindi & ~surely_english) | (tagged.is_english & ~surely_hindi)
    return trusted


def _stacker(
    texts: UntaggedTexts, tagged: Tagged, trusted: Flags, teacher_of: Callable[[Flags], Teacher]
) -> Stacker:
    logits = np.zeros(len(tagged.rows), np.float32)
    for fold in range(_FOLDS):  # the stacker must see each word as it would in a new message
        held_out = tagged.words.messages % _FOLDS == fold
        logits[held_out] = teacher_of(trusted & ~held_out).of_hindi(tagged.rows[held_out])
    ratings = Ratings(logits, texts.commonness(HINDI)[tagged.rows], texts.commonness(ENGLISH)[tagged.rows])
    seen, answers = stacker_inputs(tagged.words, ratings)[trusted], tagged.is_hindi[trusted].astype(np.intp)
    stacker = fit_stacker(seen, answers, np.ones(len(seen), np.float32), width=32, epochs=60)
    # For two labels the network has a single output, which is the logit against the first.
    return stacker._replace(
        output=np.pad(stacker.output, ((0, 0), (1, 0))), output_bias=np.pad(stacker.output_bias, (1, 0))
    )
