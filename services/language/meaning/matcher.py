"""Ranking saved replies by what a message means.

A message is explained as a blend of the examples nearest to it (kernel ridge regression), and a reply scores
its examples' share of the blend. There are two blends: one mostly by words, and one by meaning alone.
Nothing is trained beforehand, so a new example counts at once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from threading import Lock
from typing import NamedTuple

import numpy as np

from services.language.meaning import space, word_vectors
from services.language.meaning.fit import ENCODER_RULE, MOST_COUNTED, PACK_RULE, Evidence
from services.language.meaning.lexicon import TEXTS_AT_ONCE, Lexicon
from services.language.meaning.neighbours import MOST_IN_AN_INDEX, Index, Points, nearest
from services.language.ml.features import Floats, among, unit
from services.language.ml.terms import Bags, forms_of

SURE_SCORE = 0.6
"""A message that repeats an example scores about 0.8."""
MAY_BE_SURE = 0.2
"""With no example this similar, no reply was seen to score over 0.5. Most messages have none."""
_PLAIN_FIT = 1.8
_RIVAL = 0.25
_NEIGHBOURS = 64
_WORD_NOISE, _MEANING_NOISE = 0.3, 0.5
_PACK_MEANING, _ENCODER_MEANING = 0.45, 0.6
"""How much of the similarity of two texts is meaning, in the blend by words."""
_ENGLISH_WEIGHT = 1.6
_WORDS_IN_SCORE = 0.67
_CHOICE_WEIGHT = 2
"""A moderator's choice counts as this many examples."""
_UNSEEN_REPLIES = 4
"""The topic of a line is worked out as if it also had this many replies about nothing."""
_EVERYDAY = 0.75
_BENEFIT_OF_THE_DOUBT = 2
"""A word or two cannot show that a message is in another variety."""
_WORTH_A_LOOK = 0.1
"""Replies are offered down to this share of the best one's score."""
_STORED = np.dtype("<u4")


def features(text: str) -> bytes:
    """What `Matcher.learn` needs of a message: hashes, in no order, that are the same under every pack."""
    return Bags.of([forms_of(text)]).terms.astype(_STORED).tobytes()


class Match(NamedTuple):
    replies: list[tuple[int, float]]
    """Each with its score, from 0 to 1 and best first."""
    fit: float
    """How well the best one fits, where 1 is just well enough."""

    @property
    def fits(self) -> bool:
        """If not, the replies are only guesses."""
        return self.fit >= 1


def combined(by_pack: Match, by_encoder: Match | None, neutral: Match) -> Match:
    """Neutral replies have a matcher of their own, and must be all but certain.

    Their many everyday examples, in every variety, would make any message seem to be in familiar words. The
    pack can overrule the encoder's silence, as it knows dialect and health words that the encoder does not.
    """
    answers = by_encoder if by_encoder and (by_encoder.fits or by_pack.fit < _PLAIN_FIT) else by_pack
    if not (sure := [(reply, score) for reply, score in neutral.replies if score >= SURE_SCORE]):
        return answers
    rivals = answers.replies if answers.fits and answers.replies[0][1] >= _RIVAL * sure[0][1] else []
    return Match(sorted([*rivals, *sure], key=lambda pair: -pair[1]), max(neutral.fit, 1))


class Matcher:
    """Safe to share between threads.

    `encoded` has the encoder's vector for each example's text, in the lexicon's `space`. A matcher that is
    given it should be given messages' vectors too. One that is not goes by the pack, and ignores them.
    """

    def __init__(
        self,
        examples: Iterable[tuple[int, str]],
        lexicon: Lexicon,
        encoded: Mapping[str, Floats] | None = None,
    ) -> None:
        self._lexicon = lexicon
        self._uses_encoder = encoded is not None
        self._rule = ENCODER_RULE if self._uses_encoder else PACK_RULE
        self._dimensions = space.DIMENSIONS if self._uses_encoder else word_vectors.DIMENSIONS
        self._lock = Lock()
        # An example that several replies share counts in full for each of them.
        answers: defaultdict[str, set[int]] = defaultdict(set)
        for reply, text in examples:
            if text.strip():
                answers[text].add(reply)
        texts = list(answers)
        # These two go by the number of the example or choice.
        self._replies = [tuple(sorted(replies)) for replies in answers.values()]
        self._weights = [1] * len(texts)
        self._examples_of = Counter(chain.from_iterable(self._replies))
        self._counted = sum(min(count, MOST_COUNTED) for count in self._examples_of.values())
        self._choices: dict[int, int] = {}
        self._unindexed: list[tuple[Bags, Floats | None]] = []
        self._indexes: list[Index] = []
        for start in range(0, len(texts), MOST_IN_AN_INDEX):
            some = texts[start : start + MOST_IN_AN_INDEX]
            self._index(lexicon.bags(some), [(encoded or {}).get(text) for text in some])
        self._topic = self._topic_of_examples()

    def learn(self, reply: int, features: bytes, encoded: Floats | None = None) -> None:
        """A message with these `features` was answered with this reply."""
        if not features:
            return
        terms = np.frombuffer(features, _STORED)
        with self._lock:
            number = self._choices.setdefault(hash((reply, features)), len(self._replies))
            if number == len(self._replies):
                self._replies.append((reply,))
                self._weights.append(0)
                self._unindexed.append((Bags.sized(terms, np.array([len(terms)])), encoded))
                self._counted += self._examples_of[reply] < MOST_COUNTED
                self._examples_of[reply] += 1
            self._weights[number] += _CHOICE_WEIGHT
            if len(self._unindexed) == TEXTS_AT_ONCE:
                self._index_choices()

    def predict(self, text: str, limit: int = 3, encoded: Floats | None = None) -> list[tuple[int, float]]:
        """Empty when nothing fits."""
        match = self.match(text, limit, encoded)
        return match.replies if match.fits else []

    def match(self, text: str, limit: int = 3, encoded: Floats | None = None) -> Match:
        [match] = self.matches(self.points([text], [encoded]), limit)
        return match

    def points(self, texts: Sequence[str], encoded: Sequence[Floats | None] | None = None) -> Points:
        """Matchers that share a lexicon, and go by the pack alone, can share these too."""
        return self._points(self._lexicon.bags(texts), encoded or [None] * len(texts))

    def matches(self, messages: Points, limit: int, least_similarity: float = 0) -> list[Match]:
        with self._lock:
            self._index_choices()
            indexes = self._indexes
        each = (messages.only(np.array([n])) for n in range(len(messages)))
        return [self._match(message, indexes, limit, least_similarity) for message in each]

    def _match(self, message: Points, indexes: Sequence[Index], limit: int, least: float) -> Match:
        comparable = indexes and len(message.bags.terms)
        if not comparable or not (examples := nearest(message, indexes, self._lexicon, _NEIGHBOURS, least)):
            return Match([], fit=0)
        ranked, evidence = self._weighed(message, examples)
        lowest = max(_WORTH_A_LOOK * ranked[0][1], 0.001)
        offered = [(reply, round(min(score, 1), 3)) for reply, score in ranked[:limit] if score >= lowest]
        return Match(offered, self._rule.fit(evidence) if offered else 0)

    def _weighed(self, message: Points, examples: Points) -> tuple[list[tuple[int, float]], Evidence]:
        """The examples' replies with their scores, best first, and the evidence for the best."""
        numbers = examples.numbers.tolist()
        weights = np.array([self._weights[number] for number in numbers])
        points = Points.joined([message, examples])
        word_blend = _blend(points.similarities(self._lexicon), _WORD_NOISE / weights)
        vectors = self._vectors(points)
        vectors = unit(vectors - self._topic) * vectors.any(axis=1, keepdims=True)
        meaning_blend = _blend(vectors @ vectors.T, _MEANING_NOISE / weights)
        by_words, by_meaning = self._shares(numbers, word_blend), self._shares(numbers, meaning_blend)
        scores = {
            reply: _WORDS_IN_SCORE * by_words[reply] + (1 - _WORDS_IN_SCORE) * by_meaning[reply]
            for reply in by_words
        }
        ranked = sorted(scores.items(), key=lambda pair: -pair[1])
        best, replies = ranked[0][0], len(self._examples_of)
        usual_size = np.exp(np.average(np.log(examples.sizes), weights=word_blend.clip(1e-9)))
        return ranked, Evidence(
            by_words=max(by_words.values()),
            by_meaning=by_meaning[best],
            length=message.sizes[0] / usual_size,
            familiarity=self._familiarity(message, examples),
            examples=(self._counted / replies) ** 0.75 * min(self._examples_of[best], MOST_COUNTED) ** 0.25,
            replies=replies,
        )

    def _shares(self, numbers: Sequence[int], blend: Floats) -> dict[int, float]:
        shares: defaultdict[int, float] = defaultdict(float)
        for number, share in zip(numbers, blend.tolist(), strict=True):
            for reply in self._replies[number]:
                shares[reply] += share
        return shares

    def _familiarity(self, message: Points, examples: Points) -> float:
        commonness = np.exp(-_EVERYDAY * self._lexicon.rarity(message.bags.terms))
        unmet = ~among(message.bags.terms, np.sort(examples.bags.terms))
        return float(1 - commonness[unmet].sum() / (commonness.sum() + _BENEFIT_OF_THE_DOUBT))

    def _topic_of_examples(self) -> Floats | float:
        """What all the replies are about. It tells none from another, so it is taken off every vector."""
        shares = np.array([sum(1 / self._examples_of[n] for n in replies) for replies in self._replies], "f4")
        total = sum(shares[index.points.numbers] @ self._vectors(index.points) for index in self._indexes)
        return total / (len(self._examples_of) + _UNSEEN_REPLIES)

    def _vectors(self, points: Points) -> Floats:
        """The part of each point's meaning that holds across varieties."""
        return unit(points.meaning[:, : self._dimensions])

    def _points(self, bags: Bags, encoded: Sequence[Floats | None], first_number: int = 0) -> Points:
        vectors, known = self._lexicon.meanings(bags)
        share = _PACK_MEANING * known**2
        if self._uses_encoder:
            vectors = space.joined(vectors, space.stacked(encoded))
            share[[row is not None for row in encoded]] = _ENCODER_MEANING
        else:
            english = self._lexicon.english_meanings(bags)
            vectors = unit(
                np.hstack([vectors, _ENGLISH_WEIGHT * english.vectors * english.known[:, None] ** 2])
            )
        return Points.of(bags, vectors, share, self._lexicon, first_number)

    def _index_choices(self) -> None:
        if self._unindexed:
            bags, encoded = zip(*self._unindexed, strict=True)
            self._index(Bags.joined(bags), encoded)
            self._unindexed = []

    def _index(self, bags: Bags, encoded: Sequence[Floats | None]) -> None:
        """Small indexes are merged as they grow, so there are few to search and none is rebuilt often."""
        indexes = list(self._indexes)
        points = self._points(bags, encoded, sum(len(index.points) for index in indexes))
        while indexes and len(indexes[-1].points) <= min(2 * len(points), MOST_IN_AN_INDEX - len(points)):
            points = Points.joined([indexes.pop().points, points])
        self._indexes = [*indexes, Index(points)]


def _blend(similarities: Floats, noise: Floats) -> Floats:
    """How much of each other text goes to explain the first."""
    blend: Floats = np.linalg.solve(similarities[1:, 1:] + np.diag(noise), similarities[0, 1:])
    return blend
