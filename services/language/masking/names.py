"""Hiding people's names, street addresses and workplaces. Importing this imports spaCy."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from services.language.data import written
from services.language.masking import network
from services.language.masking.words import (
    COMMON,
    Figures,
    Listed,
    Usage,
    Usages,
    case_of,
    in_context,
    word_features,
    word_form,
    words_of,
)
from services.language.pack import Pack, Part
from services.language.text.characters import folded
from services.language.text.tokens import token_ends

PART = "names"
_TEXTS_AT_ONCE = 256
_PASSAGE_WORDS, _OVERLAP = 120, 12  # a long text is read in passages, so that memory stays level
_REMEMBERED_WORDS = 30_000
_INTRODUCTIONS = (" i am", " i'm", " im", " this is", " mimi ni")

Entity = tuple[int, int, str]
"""The first word, the word after the last, and the label."""


class NameRecogniser:
    def __init__(self, part: Part) -> None:
        # Where capitals are used they back up a guess, so the recogniser can afford to be bolder.
        self._recognisers = {
            has_capitals: network.loaded(part.arrays, part.data["eagerness"][style])
            for has_capitals, style in ((True, "capitals"), (False, "no_capitals"))
        }
        self._usages = Usages.load(part.arrays)
        self._features: dict[str, bytes] = {}
        self._usage_of: dict[str, Usage] = {}
        self._ordinary: set[str] = set()
        self._not_names = {
            word for own in written("names.toml").values() for word in own["not_names"].split()
        }
        self._lock = threading.Lock()

    def masked(self, texts: Sequence[str], public_figures: Iterable[str] = ()) -> list[str]:
        """The texts should have been through the rules. A public figure stays only if named as listed."""
        with self._lock:
            return self._masked(texts, Figures(public_figures))

    def _masked(self, texts: Sequence[str], figures: Figures) -> list[str]:
        results = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            messages = [*map(words_of, some)]
            for text, words, entities in zip(some, messages, self._entities(messages), strict=True):
                private = [
                    (first, end, label)
                    for first, end, label in _joined(
                        [*self._adjusted(words, entities), *self._introduced(words), *self._framed(words)]
                    )
                    if not (label == "name" and self._is_public(words[first:end], figures))
                ]
                results.append(_hidden(text, words, private) if private else text)
        return results

    def _is_public(self, name: list[str], figures: Figures) -> bool:
        """With or without titles before it."""
        for place, word in enumerate(name):
            if figures.include(name[place:]):
                return True
            if word[0].isalnum() and not self._usage_of[word].listed & Listed.TITLE:
                break
        return False

    def _entities(self, messages: list[list[str]]) -> list[list[Entity]]:
        self._remember({word for words in messages for word in words})
        passages = [
            (number, start, passage)
            for number, words in enumerate(messages)
            for start in range(0, max(len(words) - _OVERLAP, 1), _PASSAGE_WORDS - _OVERLAP)
            if not self._ordinary.issuperset(passage := words[start : start + _PASSAGE_WORDS])
        ]
        entities: list[list[Entity]] = [[] for _ in messages]
        for has_capitals, recogniser in self._recognisers.items():
            chosen = [one for one in passages if any(map(str.istitle, one[2])) == has_capitals]
            features = (in_context([self._features[word] for word in words]) for *_, words in chosen)
            docs = recogniser.pipe(
                (network.doc_of(recogniser.vocab, rows) for rows in features), batch_size=64
            )
            for (number, start, _), doc in zip(chosen, docs, strict=True):
                entities[number] += [(start + span.start, start + span.end, span.label_) for span in doc.ents]
        return entities

    def _adjusted(self, words: list[str], entities: list[Entity]) -> Iterator[Entity]:
        """A name takes in an unknown word just before it, and gives up an everyday word at its end."""
        for start, end, label in entities:
            if label == "name":
                before, last = words[max(start - 1, 0)], words[end - 1]
                usage, last_usage = self._usage_of[before], self._usage_of[last]
                if end - start == 1 and self._is_no_name(last, last_usage, is_first=not start):
                    continue
                is_alike = before.isalpha() and case_of(before) == case_of(words[start])
                if start and is_alike and usage == Usage() and end - start == 1:
                    start -= 1
                elif (
                    end - start > 1
                    and last.islower()
                    and last in self._ordinary
                    and last_usage.is_seldom_capitalised
                ):
                    end -= 1
            yield start, end, label

    def _is_no_name(self, word: str, usage: Usage, *, is_first: bool) -> bool:
        """A phone gives the first word a capital, even if it is one that seldom has any."""
        return word_form(word) in self._not_names or (
            is_first and usage.is_seldom_capitalised and not usage.listed
        )

    def _introduced(self, words: list[str]) -> Iterator[Entity]:
        """A rare word with a capital, as in "I am Amani". The network can take it for a faith or a people."""
        for place, word in enumerate(words):
            if place and word.istitle() and word not in self._ordinary:
                before = folded(" ".join(["", *words[max(place - 2, 0) : place]]))
                if before.endswith(_INTRODUCTIONS):
                    usage = self._usage_of[word]
                    if usage.frequency < COMMON - 1 and usage.listed in (Listed.NOWHERE, Listed.PERSON):
                        yield place, place + 1, "name"

    def _framed(self, words: list[str]) -> Iterator[Entity]:
        """Pidgin's "na Amani be dis", in any case. The words between must not be everyday ones."""
        for end in range(2, len(words) - 1):
            if words[end].lower() == "be" and words[end + 1].lower() in ("dis", "this"):
                start = end
                while (
                    start
                    and words[start - 1].isalpha()
                    and self._usage_of[words[start - 1]].frequency < COMMON - 1
                ):
                    start -= 1
                if 0 < start < end and words[start - 1].lower() == "na":
                    yield start, end, "name"

    def _remember(self, words: set[str]) -> None:
        if len(self._features) > _REMEMBERED_WORDS:
            self._features.clear()
            self._usage_of.clear()
            self._ordinary.clear()
        new = [word for word in words if word not in self._features]
        forms = [*map(word_form, new)]
        for word, form, usage in zip(new, forms, self._usages.find(forms), strict=True):
            self._features[word] = word_features(form, case_of(word), usage)
            self._usage_of[word] = usage
            if _is_ordinary(word, usage):
                self._ordinary.add(word)


@cache
def starter_recogniser() -> NameRecogniser:
    """Training never changes it, so one serves every pack."""
    return NameRecogniser(Pack.starter().part(PART))


def _is_ordinary(word: str, usage: Usage) -> bool:
    """A passage that holds only such words is not worth the network's time."""
    if not word[0].isalpha():
        return True
    is_common = usage.frequency > COMMON or (usage.frequency == COMMON and word.islower())
    return is_common and not usage.listed and usage.capitalised <= 2 and usage.beside_names <= 2


def _joined(entities: list[Entity]) -> Iterator[Entity]:
    """Those that overlap, or touch and have one label, are made one."""
    if not entities:
        return
    (start, end, label), *rest = sorted(entities)
    for next_start, next_end, next_label in rest:
        if next_start < end or (next_start == end and next_label == label):
            end = max(end, next_end)
        else:
            yield start, end, label
            start, end, label = next_start, next_end, next_label
    yield start, end, label


def _hidden(text: str, words: list[str], entities: list[Entity]) -> str:
    ends, parts, done = token_ends(text, words), [], 0
    for start, end, label in entities:
        inner = [
            place for place in range(start, end) if words[place][0].isalnum() or words[place] == f"<{label}>"
        ]
        if inner:
            parts += [text[done : ends[inner[0]] - len(words[inner[0]])], f"<{label}>"]
            done = ends[inner[-1]]
    return "".join(parts) + text[done:]
