"""Sorting a file's texts by variety, since spellings and word vectors are learned within one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from services.language.analyser import Analyser
from services.language.pack import Pack
from services.language.spelling.usage import Message
from services.language.varieties import check_varieties

_TEXTS_AT_ONCE = 1000
_OPENING_PASSAGES = 20_000


def by_variety(messages: Iterable[Message], pack: Pack, variety: str | None) -> dict[str, Iterable[Message]]:
    """The commonest variety comes first. Naming one skips the guessing, which a bare word list defeats."""
    analyser = Analyser(pack)
    check_varieties([variety], analyser.varieties)
    if variety:
        return {variety: messages}
    found: defaultdict[str, list[Message]] = defaultdict(list)
    for message, its_variety in _with_varieties(iter(messages), analyser):
        found[its_variety].append(message)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))


def in_variety(passages: Iterable[str], pack: Pack, variety: str | None) -> Iterator[str]:
    """With no variety named, the commonest at the start. That is `und` for a language the pack lacks."""
    analyser = Analyser(pack)
    check_varieties([variety], analyser.varieties)
    labelled = _with_varieties(((passage, None) for passage in passages), analyser)
    opening = [] if variety else list(islice(labelled, _OPENING_PASSAGES))
    if opening:
        [(variety, _)] = Counter(its_variety for _, its_variety in opening).most_common(1)
    return (passage for (passage, _), its_variety in chain(opening, labelled) if its_variety == variety)


def _with_varieties(messages: Iterator[Message], analyser: Analyser) -> Iterator[tuple[Message, str]]:
    while batch := list(islice(messages, _TEXTS_AT_ONCE)):
        analyses = analyser.analyse([text for text, _ in batch])
        yield from zip(batch, (analysis.variety for analysis in analyses), strict=True)
