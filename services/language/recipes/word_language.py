"""The word-language part. Only Hindi has tagged words, so what they teach is carried to the other hosts.

A teacher learns from the Hindi tags how a word's use in untagged messages shows its language: how much
commoner it is there than in English, and what company it keeps. It then rates every host's words.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier

from services.language.ml.features import Batch, Floats, Indices, Lookup, Spelt
from services.language.ml.linear import Linear, Stacker
from services.language.ml.optimisation import DesignMatrix, fit_weights
from services.language.pack import Pack, Part
from services.language.recipes.corpora import Corpora, sources_of
from services.language.recipes.spelling_texts import WORD_LIST_SOURCE, rows_by_language
from services.language.recipes.stacker import fit_stacker
from services.language.recipes.word_language_texts import Flags, Tagged, Texts, numbered
from services.language.spelling.sounds import CREOLES, HINDI
from services.language.varieties import ENGLISH
from services.language.word_language.model import PART, STEP, Lexicon, Ratings, listed_keys, opinions

_BUCKETS = 2**17
_LETTER_STEP = 0.3
_LEAST_USES = 2
_FOLDS = 6
_TEACHER_VOTES = 3.0
"""The teacher's rating of a word counts for as much as this many tags of it."""
_SLIP = 0.001
_MAX_ODDS = 12
_FUNCTION_WORD_SHARE = 1e-3
_WELL_KNOWN = 10
_LONGEST_HOMOGRAPH = 3
_NO_COMMONER = 1.0
_SIGN_DIRECTIONS = (1, 1, 1, -1, 0, 0, 0)
"""Whether more of each of `_signs` can only speak for the host, or only against it."""
_LOOKS = 0
_LOOKS_ENGLISH = -2


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    untagged, tagged_rows = rows_by_language(corpora), corpora.rows("word-language/train")
    texts, tagged = numbered(untagged, tagged_rows)
    hosts = sorted(untagged.keys() - {ENGLISH})
    letters = Letters(texts.forms)
    weights = letters.of_sure_words(texts, hosts)
    signs = {host: _signs(texts, host, letters.grams @ weights[:, n]) for n, host in enumerate(hosts)}
    trusted, taught = _trusted(texts, tagged), partial(Teacher, signs[HINDI], letters, tagged)
    lexicon = _lexicon(texts, letters, weights, signs, taught(trusted))
    judge = _judge(texts, tagged, trusted, taught)
    sources = [*sources_of(chain(tagged_rows, *untagged.values())), WORD_LIST_SOURCE]
    return {PART: Part({**lexicon.saved(), **judge.saved()}, {"hosts": hosts}, sources)}


class Letters:
    """Fits linear models to the letters of some words."""

    def __init__(self, forms: Sequence[str]) -> None:
        self.spelt = Spelt.of(forms)
        nothing = np.zeros(1, np.uint64)
        no_messages = Batch.sized(np.zeros(1, np.intp), np.ones(1, np.intp))
        without_words = replace(self.spelt, words=self.spelt.words * nothing)
        self.grams = DesignMatrix.of(no_messages, without_words, nothing, _BUCKETS).spellings

    def fitted(self, votes: Floats, offsets: Floats | None = None, **settings: Any) -> Floats:
        """Weights for the odds of each column of `votes` against the last. Words with votes have offsets."""
        used = np.flatnonzero(votes.any(axis=1))
        importance = votes[used].sum(axis=1, dtype=np.float32)
        targets = (votes[used] / importance[:, None]).astype(np.float32)
        uses = sparse.eye_array(len(votes), dtype=np.float32, format="csr")[used]
        design = DesignMatrix(uses, self.grams, sparse.csr_array((len(used), _BUCKETS), dtype=np.float32))
        start = 0 if offsets is None else np.pad(offsets[:, None], ((0, 0), (0, 1)))
        weights = fit_weights(design, targets, importance, offsets=start, **settings)
        return weights[:, :-1] - weights[:, -1:]

    def of_sure_words(self, texts: Texts, hosts: Sequence[str]) -> Floats:
        votes = [texts.sure_words(name) * np.log1p(texts.counts(name)) for name in (*hosts, ENGLISH)]
        return self.fitted(np.column_stack(votes), shrinkage=0.15, steps=50)


class Teacher:
    """What some of the Hindi tags teach: about any host's words, and about Hindi's own."""

    def __init__(self, hindi_signs: Floats, letters: Letters, tagged: Tagged, lesson: Flags) -> None:
        chosen = (tagged.is_hindi & lesson, tagged.is_english & lesson)
        self._tags = np.column_stack([np.bincount(tagged.rows, one, len(hindi_signs)) for one in chosen])
        self._hindi_signs, self._grams = hindi_signs, letters.grams
        used = np.unique(tagged.rows[lesson])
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
        self.correction = letters.fitted(votes, self.odds(hindi_signs[used]), shrinkage=0.3, steps=20)
        """What the tags add to the weights of Hindi's letters."""

    def odds(self, signs: Floats) -> Floats:
        return np.asarray(self._model.decision_function(signs), np.float32)

    def hindi_odds(self, rows: Indices) -> Floats:
        chances = expit(self.odds(self._hindi_signs[rows]) + self._grams[rows] @ self.correction[:, 0])
        tags = self._tags[rows]
        chances = (_TEACHER_VOTES * chances + tags @ [1 - _SLIP, _SLIP]) / (_TEACHER_VOTES + tags.sum(axis=1))
        return np.asarray(logit(chances), np.float32)


def _lexicon(
    texts: Texts, letters: Letters, weights: Floats, signs: Mapping[str, Floats], teacher: Teacher
) -> Lexicon:
    keys, entries = [], []
    for language in (*signs, ENGLISH):
        listed = texts.counts(language) >= _LEAST_USES
        if language == ENGLISH:
            odds = np.zeros(listed.sum(), np.float32)
        else:
            listed |= texts.sure_words(ENGLISH) & (signs[language][:, _LOOKS] > _LOOKS_ENGLISH)
            rows = np.flatnonzero(listed)
            odds = teacher.hindi_odds(rows) if language == HINDI else teacher.odds(signs[language][rows])
            if language in CREOLES:  # most of a creole's words are English too, and are tagged as that
                odds[
                    (texts.sure_words(ENGLISH) & (texts.in_books > 0) & ~texts.sure_words(language))[rows]
                ] = -_MAX_ODDS
        keys.append(listed_keys(letters.spelt, language)[listed])
        entries.append(
            np.column_stack([odds.clip(-_MAX_ODDS, _MAX_ODDS), texts.commonness(language)[listed]])
        )
    table = Lookup.of(np.concatenate(keys), (np.concatenate(entries) / STEP).round().astype(np.int8))
    corrected = weights + teacher.correction * np.array([host == HINDI for host in signs])
    return Lexicon(list(signs), Linear.rounded(corrected, _LETTER_STEP), table)


def _signs(texts: Texts, host: str, looks: Floats) -> Floats:
    """What hints at each form's language, in terms that mean the same for every host."""
    uses = texts.counts(host)
    ratios = np.where(uses > 0, texts.log_ratios(host), np.nan)
    lengths = np.array([len(form) for form in texts.forms])
    columns = [looks, ratios, texts.company(host), texts.in_books, texts.counts(ENGLISH), uses, lengths]
    return np.column_stack(columns).astype(np.float32)


def _trusted(texts: Texts, tagged: Tagged) -> Flags:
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


def _judge(texts: Texts, tagged: Tagged, trusted: Flags, taught: Callable[[Flags], Teacher]) -> Stacker:
    odds = np.zeros(len(tagged.rows), np.float32)
    for fold in range(_FOLDS):  # the judge must see each word as it would in a new message
        held_out = tagged.words.messages % _FOLDS == fold
        odds[held_out] = taught(trusted & ~held_out).hindi_odds(tagged.rows[held_out])
    ratings = Ratings(odds, texts.commonness(HINDI)[tagged.rows], texts.commonness(ENGLISH)[tagged.rows])
    seen, answers = opinions(tagged.words, ratings)[trusted], tagged.is_hindi[trusted].astype(np.intp)
    judge = fit_stacker(seen, answers, np.ones(len(seen), np.float32), width=32, epochs=60)
    # For two labels the network has a single output, which is the odds against the first.
    return judge._replace(
        output=np.pad(judge.output, ((0, 0), (1, 0))), output_bias=np.pad(judge.output_bias, (1, 0))
    )
