"""Grouping messages by meaning. The groups are found in a sample, and every message joins the nearest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from services.language.meaning.clusters import Centring, centres_of, clusters
from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon
from services.language.meaning.space import joined
from services.language.ml.features import Floats, Indices
from services.language.varieties import ENGLISH
from services.themes.groups import Contribution
from services.themes.small_talk import is_small_talk

SAMPLE = 2000
_ENOUGH_ENCODED = 0.9


Encode = Callable[[Sequence[Contribution]], Floats]
"""Gives the encoder's vector for each, or a row of zeros."""


class FoundGroups(NamedTuple):
    groups: list[list[Contribution]]
    """The most people first. In each, the most typical message is first, and copies come last."""
    set_apart: list[Contribution]


def find_groups(
    messages: Sequence[Contribution], lexicon: Lexicon, encode: Encode | None, count: int | None = None
) -> FoundGroups:
    """Copies of a text weigh as one. There are fewer than `count` groups if few texts differ."""
    copies: dict[str, list[Contribution]] = {}
    for message in messages:
        copies.setdefault(_key(message), []).append(message)
    set_apart = [m for key in [*copies] if is_small_talk(key, lexicon) for m in copies.pop(key)]
    if not copies:
        return FoundGroups([], set_apart)
    firsts = [copies[key][0] for key in sorted(copies)]  # so that the order of a file changes nothing
    shuffled = [firsts[n] for n in np.random.default_rng(0).permutation(len(firsts))]
    model = _GroupModel(shuffled[:SAMPLE], lexicon, encode, count)
    placed = [*model.sample]
    for start in range(SAMPLE, len(shuffled), TEXTS_AT_ONCE):
        placed += model.place(shuffled[start : start + TEXTS_AT_ONCE])
    groups: dict[int, list[Contribution]] = {}
    for message, group in placed:
        groups.setdefault(group, []).append(message)
    for members in groups.values():
        members += [copy for message in members for copy in copies[_key(message)][1:]]
    return FoundGroups(sorted(groups.values(), key=lambda some: -len({m.person for m in some})), set_apart)


def _key(message: Contribution) -> str:
    return " ".join(message.text.lower().split())


class _NearestCentre:
    def __init__(self, sample: Sequence[Contribution], vectors: Floats, found: Indices) -> None:
        self._centring = Centring(vectors, _varieties(sample))
        self._centres = centres_of(self._centring(vectors, _varieties(sample)), found)

    def likeness(self, messages: Sequence[Contribution], vectors: Floats) -> Floats:
        """Of each message to each group."""
        return self._centring(vectors, _varieties(messages)) @ self._centres.T


class _GroupModel:
    def __init__(
        self, sample: Sequence[Contribution], lexicon: Lexicon, encode: Encode | None, count: int | None
    ) -> None:
        self._lexicon, self._encode, varieties = lexicon, encode, _varieties(sample)
        # English vectors tell close topics apart, but would keep English messages from the rest.
        self._english_weight = (varieties.count(ENGLISH) / len(sample)) ** 2
        anywhere, english = self._from_pack(sample)
        vectors = from_pack = np.hstack([anywhere, english])
        encoded = encode(sample) if encode else None
        if encoded is not None and encoded.any(axis=1).mean() >= _ENOUGH_ENCODED:
            vectors = np.hstack([joined(anywhere, encoded), english])
        else:
            encoded = None
        found = clusters(Centring(vectors, varieties)(vectors, varieties), count)
        self._by_pack = _NearestCentre(sample, from_pack, found)
        self._by_encoder = None if encoded is None else _NearestCentre(sample, encoded, found)
        likeness = _NearestCentre(sample, vectors, found).likeness(sample, vectors)
        typical_first = map(int, np.argsort(-likeness.max(axis=1)))
        self.sample = [(sample[n], int(likeness[n].argmax())) for n in typical_first]

    def place(self, messages: Sequence[Contribution]) -> list[tuple[Contribution, int]]:
        """A stored vector is enough, and is many times quicker than reading the words."""
        found = np.full(len(messages), -1)
        if self._encode and self._by_encoder:
            encoded = self._encode(messages)
            found = np.where(encoded.any(axis=1), self._by_encoder.likeness(messages, encoded).argmax(1), -1)
        if rest := [messages[n] for n in np.flatnonzero(found < 0).tolist()]:
            found[found < 0] = self._by_pack.likeness(rest, np.hstack(self._from_pack(rest))).argmax(axis=1)
        return list(zip(messages, found.tolist(), strict=True))

    def _from_pack(self, messages: Sequence[Contribution]) -> tuple[Floats, Floats]:
        bags = self._lexicon.bags([message.text for message in messages])
        english = self._lexicon.english_meanings(bags)
        weights = self._english_weight * english.known
        return self._lexicon.meanings(bags).vectors, english.vectors * weights[:, None]


def _varieties(messages: Sequence[Contribution]) -> list[str]:
    return [message.variety for message in messages]
