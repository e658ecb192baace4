"""An episode's different texts, held in memory and ranked by what has been coded so far."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from models.base import unindexed
from models.learning import Answer, Label, Task
from models.log import Message
from models.vectors import MessageVector
from services.core.erasures import latest_erasure
from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon
from services.language.ml.features import Floats, Indices
from services.questions.catalogue import Question
from services.questions.codes import Codes
from services.themes.coding import ranking
from services.themes.coding.offers import MOST_MESSAGES, CodingOffer, CodingProgress, OfferRequest, RankedText
from services.themes.coding.ranking import TextFeatures
from services.themes.coding.sample import drawn
from services.themes.coding.scope import COPY_KEY, Scope, coded, find_scope
from services.themes.seeds import seeds
from services.vectors.stored import stored_rows

MOST_EXAMPLES = 3000
"""The latest different texts. With more, a round would take too long."""
CANDIDATES = 300  # enough to pass over what colleagues have on their screens
_MOST_CODED = 100_000
_READ_IN_A_ROUND = 4000  # so that the first screen need not wait for a whole episode
_RELOAD_SECONDS = 15
_ARRIVED_VECTORS = 0.1
"""Texts are read again once this share of them has gained a vector from the encoder."""


class _Example(NamedTuple):
    message_id: int
    codes: Codes


@dataclass(frozen=True)
class PoolRanking:
    """What one round of learning gave. It never changes, so another thread can answer from it."""

    question: Question
    features: TextFeatures
    rows: dict[str, int]
    scores: Floats
    keys: dict[int, str]
    copies: dict[str, list[int]]
    uncoded: list[str]
    """The most worth coding first. None is in the blind sample."""
    progress: CodingProgress

    def offer(self, wanted: OfferRequest) -> CodingOffer:
        skipped = set(map(self.keys.get, wanted.skipped))
        keys = self.uncoded if wanted.like is None else self._like(self.keys.get(wanted.like))
        fitting = (key for key in keys if key not in skipped and all(word in key for word in wanted.words))
        return CodingOffer(
            candidates=[*map(self._candidate, islice(fitting, CANDIDATES))], progress=self.progress
        )

    def _like(self, key: str | None) -> Iterable[str]:
        if key is None or key not in self.rows:
            return []
        likeness = self.features.likeness(self.rows[key])[[*map(self.rows.__getitem__, self.uncoded)]]
        return (self.uncoded[place] for place in np.argsort(-likeness, kind="stable"))

    def _candidate(self, key: str) -> RankedText:
        codes = ranking.suggested(self.scores[self.rows[key]], self.question.options, self.question.several)
        return RankedText(self.copies[key][0], len(self.copies[key]), codes)


class Pool:
    def __init__(self, key: str, episode: str, lexicon: Lexicon) -> None:
        self.ranking: PoolRanking | None = None
        self.uncoded_copies: dict[int, int] = {}
        """For each, the coded message that it is a copy of."""
        self._key, self._episode, self._lexicon = key, episode, lexicon
        self._loaded_at, self._seen, self._erasure = -np.inf, object(), object()
        self._keys: dict[int, str] = {}
        self._copies: dict[str, list[int]] = {}
        self._blind: set[str] = set()
        self._seeds: dict[str, _Example] = {}
        self._forget()

    def __len__(self) -> int:
        return len(self._copies)

    def learn(self, session: Session, *, surely: bool = False) -> bool:
        """One round, if anything has changed or `surely` has. Returns whether texts are still unread."""
        scope = find_scope(session, self._key, self._episode)
        erasure = latest_erasure(session)
        if erasure != self._erasure or len(self._rows) > 2 * MOST_MESSAGES:
            self._erasure, self._loaded_at = erasure, -np.inf
            self._forget()
        if time.monotonic() > self._loaded_at + _RELOAD_SECONDS:
            self._load(session, scope)
        seen = (scope.question, session.scalar(select(func.max(Label.id))), self._loaded_at)
        if seen == self._seen and not surely:
            return False
        known = _coded_texts(session, scope.question)
        examples = self._examples(scope.question, known.latest)
        unread = self._read(session, examples)
        self.ranking = self._ranked(scope.question, examples, known.latest)
        self.uncoded_copies = {
            number: known.latest[key].message_id
            for number, key in self._keys.items()
            if key in known.latest and number not in known.ids
        }
        self._seen = None if unread else seen
        return unread

    def _forget(self) -> None:
        self._features: TextFeatures | None = None
        self._rows: dict[str, int] = {}
        self._without_vectors: list[int] = []

    def _load(self, session: Session, scope: Scope) -> None:
        latest = (
            scope.messages(Message.id, COPY_KEY).order_by(unindexed(Message.id).desc()).limit(MOST_MESSAGES)
        )
        self._keys, self._copies = dict(reversed(session.execute(latest).all())), {}
        for number, key in self._keys.items():
            self._copies.setdefault(key, []).append(number)
        blind = coded(scope.question, COPY_KEY).where(exists().where(Label.task_id == Task.id, Label.blind))
        self._blind = {*session.scalars(blind), *(row.copy_key for row in drawn(session, scope))}
        self._seeds = {
            self._keys.get(number, text.lower()): _Example(number, (code,))
            for number, text, code in seeds(session, self._key)
        }
        self._notice_new_vectors(session)
        self._loaded_at = time.monotonic()

    def _notice_new_vectors(self, session: Session) -> None:
        probed = self._without_vectors[:: len(self._without_vectors) // TEXTS_AT_ONCE + 1]
        stored = select(func.count()).where(
            MessageVector.message_id.in_(probed), MessageVector.version == self._lexicon.space.version
        )
        arrived = session.scalars(stored).one() / max(len(probed), 1) * len(self._without_vectors)
        if arrived > _ARRIVED_VECTORS * len(self._rows):
            self._forget()

    def _examples(self, question: Question, latest: dict[str, _Example]) -> dict[str, _Example]:
        """People's first. Each code's name, and the groups that it was made from, give the model a start."""
        unchecked = {key: seed for key, seed in self._seeds.items() if key not in latest}
        allowed = (pair for pair in (latest | unchecked).items() if pair[0] not in self._blind)
        names = {f"{code} ": _Example(0, (code,)) for code in question.options}  # no copy key ends so
        return dict(islice(allowed, MOST_EXAMPLES)) | names

    def _read(self, session: Session, examples: dict[str, _Example]) -> bool:
        """Work out the features of the texts that have none. Returns whether some are left."""
        needed = {key: example.message_id for key, example in examples.items() if key not in self._rows}
        others = [(key, ids[0]) for key, ids in self._copies.items() if key not in self._rows]
        needed = dict(others[:_READ_IN_A_ROUND]) | needed
        keys, rows = [*needed], dict(self._rows)
        parts = [self._features] if self._features else []
        for start in range(0, len(keys), TEXTS_AT_ONCE):
            some = keys[start : start + TEXTS_AT_ONCE]
            ids = [needed[key] for key in some]
            encoded = stored_rows(session, ids, self._lexicon.space.version)
            parts.append(TextFeatures.of(some, encoded, self._lexicon))
            self._without_vectors += [n for n, row in zip(ids, encoded, strict=True) if n and not row.any()]
            rows |= {key: row for row, key in enumerate(some, len(rows))}
        if keys:
            self._features, self._rows = TextFeatures.stacked(parts), rows
        return len(others) > _READ_IN_A_ROUND

    def _ranked(
        self, question: Question, examples: dict[str, _Example], known: dict[str, _Example]
    ) -> PoolRanking:
        assert self._features
        targets = ranking.targets_for([example.codes for example in examples.values()], question.options)
        are_checked = np.array([key in known for key in examples])
        scores = self._features.scores(self._rows_of(examples), targets, are_checked)
        uncoded = [key for key in self._copies if key not in known and key not in self._blind]
        ready = [key for key in uncoded if key in self._rows]
        worth = ranking.worth(scores, targets)[self._rows_of(ready)] * [len(self._copies[k]) for k in ready]
        ordered = [ready[place] for place in np.argsort(-worth, kind="stable")]
        done = [key for key in self._copies if key in known]
        progress = CodingProgress(
            messages=len(self._keys),
            coded=sum(len(self._copies[key]) for key in done),
            texts_left=len(uncoded),
            by_code=Counter(self._codes_given(done, known)),
            is_reading=len(ready) < len(uncoded),
        )
        return PoolRanking(
            question, self._features, self._rows, scores, self._keys, self._copies, ordered, progress
        )

    def _codes_given(self, keys: Sequence[str], known: dict[str, _Example]) -> Iterator[str]:
        """The sample is left out, or a count that rose would tell what a colleague had chosen."""
        for key in keys:
            if key not in self._blind:
                yield from known[key].codes * len(self._copies[key])

    def _rows_of(self, keys: Iterable[str]) -> Indices:
        return np.fromiter(map(self._rows.__getitem__, keys), np.intp)


class _CodedTexts(NamedTuple):
    ids: set[int]
    latest: dict[str, _Example]
    """By copy key, newest first."""


def _coded_texts(session: Session, question: Question) -> _CodedTexts:
    query = coded(question, Message.id, COPY_KEY, Answer.corrected).order_by(unindexed(Task.id).desc())
    found = _CodedTexts(set(), {})
    for number, key, stored in session.execute(query.limit(_MOST_CODED)):
        if label := question.current(stored):
            found.ids.add(number)
            found.latest.setdefault(key, _Example(number, question.codes_in(label)))
    return found
