"""Keeping the passages of one variety, such as the Yorùbá of a Wikipedia that also quotes English."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from services.language.analyser import Analyser
from services.language.pack import Pack
from services.language.varieties import check_varieties

_PASSAGES_AT_ONCE = 2000
_PASSAGES_TO_JUDGE_BY = 20_000


def in_variety(passages: Iterable[str], pack: Pack, variety: str | None) -> Iterator[str]:
    """With no variety named, the commonest at the start. That is `und` for a language the pack lacks."""
    analyser = Analyser(pack)
    check_varieties([variety], analyser.varieties)
    judged = _judged(iter(passages), analyser)
    opening = [] if variety else list(islice(judged, _PASSAGES_TO_JUDGE_BY))
    if opening:
        [(variety, _)] = Counter(its_variety for _, its_variety in opening).most_common(1)
    return (passage for passage, its_variety in chain(opening, judged) if its_variety == variety)


def _judged(passages: Iterator[str], analyser: Analyser) -> Iterator[tuple[str, str]]:
    while batch := list(islice(passages, _PASSAGES_AT_ONCE)):
        yield from ((analysis.text, analysis.variety) for analysis in analyser.analyse(batch))
