"""Training the name recogniser. It needs Faker, for its lists of names."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby, islice, pairwise
from operator import attrgetter

from spacy.pipeline import EntityRecognizer
from spacy.tokens import Span
from spacy.training import Example
from thinc.api import Adam, fix_random_seed

from services.language.danger.examples import danger_examples
from services.language.masking import network
from services.language.masking.names import PART
from services.language.masking.words import (
    LetterCase,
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
from services.language.recipes.corpora import WRITTEN, Corpora, sources_of
from services.language.recipes.name_examples import PLAIN, UNKNOWN, Examples, Known, TaggedWord
from services.language.recipes.name_lists import NameLists, name_lists

_PUBLIC = ("variety", "sentiment", "typing", "diacritics", "counselling")
_FREQUENCY_BANDS = (3, 8, 25, 100, 500)
_CAPITALISED_BANDS = (0.25, 0.6, 0.9)
_BESIDE_NAMES_BANDS = (0.04, 0.15, 0.4)
_WRITTEN_SHARE = 0.15
_STEPS, _BATCH = 4000, 48
_LEARNING_RATE, _DROPOUT = 0.004, 0.1
_EAGERNESS = {"capitals": 3.5, "no_capitals": 0.25}


def build(corpora: Corpora, pack: Pack) -> dict[str, Part]:
    tagged = corpora.rows("names/train")
    public = [row for task in _PUBLIC for row in corpora.rows(f"{task}/train")]
    varieties = {row["text"]: row["variety"] for row in public}
    backgrounds = defaultdict(list)
    for text, variety in varieties.items():
        backgrounds[variety].append(text)
    # These are about what a line's messages are about, and name nobody.
    written = danger_examples()
    for variety, own in groupby(written, attrgetter("variety")):
        texts = [example.text for example in own]
        backgrounds[variety] += texts * max(1, round(_WRITTEN_SHARE * len(backgrounds[variety]) / len(texts)))
    lists = name_lists()
    usages = count_usages([*varieties, *(example.text for example in written)], lists.values())
    recogniser = train(iter(Examples(lists, usages, tagged, backgrounds)), usages)
    arrays = {**network.saved(recogniser), **Usages.of(usages).saved()}
    sources = [WRITTEN, "faker", *sources_of(tagged + public)]
    return {PART: Part(arrays, {"eagerness": _EAGERNESS}, sources)}


def count_usages(texts: Iterable[str], lists: Iterable[NameLists]) -> dict[str, Usage]:
    form = cache(word_form)
    listed: dict[str, int] = defaultdict(int)
    for own in lists:
        premises = " ".join(own.slots["address"] + own.slots["street"] + own.slots["workplace"]).split()
        for kind, names in (
            (Listed.PERSON, own.given + own.family),
            (Listed.PLACE, own.places),
            (Listed.TITLE, own.slots["title"]),
            (Listed.PREMISES, [word for word in premises if word.isalpha() and len(word) > 3]),
        ):
            for word in filter(str.isalpha, map(form, words_of(" ".join(names)))):
                listed[word] |= kind
    uses, cased, capitalised = Counter[str](), Counter[str](), Counter[str]()
    pairs = Counter[tuple[str, str]]()
    for text in texts:
        words = words_of(text)
        forms = [*map(form, words)]
        uses.update(forms)
        pairs.update(pair for pair in pairwise(forms) if pair[0] in listed or pair[1] in listed)
        if not text[1:].islower():
            inner = [word for before, word in pairwise(words) if before[0].isalpha() and not word.isupper()]
            cased.update(map(form, inner))
            capitalised.update(form(word) for word in inner if case_of(word) == LetterCase.TITLE)

    def is_only_a_name(word: str) -> bool:
        is_capitalised = capitalised[word] > 0.8 * cased[word] if cased[word] >= 5 else uses[word] < 150
        return listed.get(word) == Listed.PERSON and len(word) > 2 and is_capitalised

    beside_names = Counter[str]()
    for (first, second), count in pairs.items():
        beside_names[first] += count * is_only_a_name(second)
        beside_names[second] += count * is_only_a_name(first)
    return {
        word: Usage(
            bisect(_FREQUENCY_BANDS, uses[word]),
            _band(capitalised[word], cased[word], _CAPITALISED_BANDS),
            _band(beside_names[word], uses[word], _BESIDE_NAMES_BANDS),
            listed.get(word, Listed.NOWHERE),
        )
        for word in {*listed, *(word for word, count in uses.items() if count >= _FREQUENCY_BANDS[0])}
    }


def _band(count: int, total: int, bands: tuple[float, ...]) -> int:
    return 1 + bisect(bands, count / total) if total >= _FREQUENCY_BANDS[0] else 0


def train(examples: Iterator[list[TaggedWord]], usages: Mapping[str, Usage]) -> EntityRecognizer:
    """Every example is new, so there are no epochs."""

    @cache
    def features(text: str, known: Known) -> bytes:
        form = word_form(text)
        usage = Usage() if known == Known.UNSEEN else usages.get(form, Usage())
        return word_features(form, case_of(text), usage._replace(listed=0) if known else usage)

    def example(words: list[TaggedWord]) -> Example:
        rows = in_context([features(word.text, word.known) for word in words])
        question, answer = (network.doc_of(recogniser.vocab, rows) for _ in range(2))
        spans, start = defaultdict(list), 0
        for label, run in groupby(word.label for word in words):
            end = start + len([*run])
            spans[label].append(Span(answer, start, end, label))
            start = end
        entities = [span for label, some in spans.items() if label not in (PLAIN, UNKNOWN) for span in some]
        answer.set_ents(entities, missing=spans[UNKNOWN], default="outside")
        return Example(question, answer)

    fix_random_seed(0)
    recogniser, optimiser = network.blank(), Adam(_LEARNING_RATE, use_averages=False)
    for step in range(_STEPS):
        optimiser.learn_rate = _LEARNING_RATE * min((step + 1) / 50, 1 - step / _STEPS)
        recogniser.update([*map(example, islice(examples, _BATCH))], drop=_DROPOUT, sgd=optimiser)
    return recogniser
