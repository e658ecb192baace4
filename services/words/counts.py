"""How the listed words are used: when, with what sentiment, in which variety, and with which marks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from datetime import datetime
from zoneinfo import ZoneInfo

from services.core.periods import Periods, Step, periods_covering
from services.language.embeddings.corpus import words_of
from services.language.text.anonymity import FEWEST_PEOPLE
from services.language.text.characters import folded
from services.language.varieties import UNDETERMINED
from services.words.messages import AudienceMessage, by_contact

EXAMPLES = 4
MOST_PERIODS = 36
_EARLIER_SHARE = 0.75
_LEAST_RISE = 2
# Tens of thousands of words are tested, so the bar is high.
_LEAST_Z_SCORE = 4
_LEAST_VARIETY_SHARE = 0.2
_FAR_MORE = 3


def trend_periods(first: datetime, last: datetime, zone: ZoneInfo) -> Periods:
    """The days or weeks that span the line's life, or else its latest months."""
    found = periods_covering(first.timestamp(), last.timestamp(), zone, MOST_PERIODS, Step.DAY, Step.MONTH)
    return Periods(found.step, found.edges[-MOST_PERIODS - 1 :])


class WordCounts:
    def __init__(self, listed: Set[str], periods: Periods, messages: Iterable[AudienceMessage]) -> None:
        self._listed, self._periods = listed, periods
        self.first_recent = int(_EARLIER_SHARE * len(periods.starts))
        self.people = 0
        self.people_by_period = [0] * len(periods.starts)
        self.by_sentiment: Counter[str | None] = Counter()
        self.by_variety: Counter[str] = Counter()
        self._people_using = [Counter[str]() for _ in periods.starts]
        self._by_sentiment: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._by_variety: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._examples: list[dict[str, int]] = [{} for _ in range(EXAMPLES)]
        self._people_marking: Counter[str] = Counter()
        for theirs in by_contact(messages):
            self._add_contact(theirs)

    def _add_contact(self, messages: Iterable[AudienceMessage]) -> None:
        used: defaultdict[int, set[str]] = defaultdict(set)
        marked: set[str] = set()
        self.people += 1
        for message in messages:
            words = set(filter(self._listed.__contains__, words_of(message.text, marks=False)))
            variety = message.variety or UNDETERMINED
            self.by_sentiment[message.sentiment] += 1
            self.by_variety[variety] += 1
            self._by_sentiment[message.sentiment].update(words)
            self._by_variety[variety].update(words)
            # Each contact always fills the same place, so no two examples of a word are one person's.
            self._examples[self.people % EXAMPLES].update(dict.fromkeys(words, message.id))
            if message.dated and (period := self._periods.number_of(message.at)) is not None:
                used[period] |= words
            if not message.text.isascii():
                marked.update(word for word in words_of(message.text, marks=True) if not word.isascii())
        self._people_marking.update(marked)
        for period, words in used.items():
            self.people_by_period[period] += 1
            self._people_using[period].update(words)

    def trend(self, word: str) -> list[int]:
        """How many people used it in each period."""
        return [people[word] for people in self._people_using]

    def rise(self, word: str) -> float | None:
        """How many times commoner it is in the recent periods, if that is beyond chance."""
        trend, turn = self.trend(word), self.first_recent
        earlier, lately = sum(trend[:turn]), sum(trend[turn:])
        all_earlier, all_lately = sum(self.people_by_period[:turn]), sum(self.people_by_period[turn:])
        if lately < FEWEST_PEOPLE or not all_earlier:
            return None
        uses, everyone = earlier + lately, all_earlier + all_lately
        # A G-test, since the normal curve makes too much of five uses in five.
        halves = (earlier, all_earlier), (lately, all_lately)
        g_statistic = 2 * sum(seen * math.log(seen / uses * everyone / size) for seen, size in halves if seen)
        rise = (lately / all_lately) / ((earlier + 1) / all_earlier)
        return round(rise, 1) if rise >= _LEAST_RISE and g_statistic >= _LEAST_Z_SCORE**2 else None

    def sentiments(self, word: str) -> dict[str, int]:
        return {name: counts[word] for name, counts in self._by_sentiment.items() if name}

    def varieties(self, word: str) -> dict[str, int]:
        """Its messages in each variety, most first."""
        return dict(
            (+Counter({name: counts[word] for name, counts in self._by_variety.items()})).most_common()
        )

    def typical_variety(self, word: str) -> str:
        """The one that uses it most, unless another with a fair share uses it far more for its size."""
        uses = {name: count for name, count in self.varieties(word).items() if name != UNDETERMINED}
        most = max(uses.values(), default=0)
        rates = {
            name: count / self.by_variety[name] * (_FAR_MORE if count == most else 1)
            for name, count in uses.items()
            if count >= _LEAST_VARIETY_SHARE * most
        }
        return max(rates, key=rates.__getitem__, default=UNDETERMINED)

    def examples(self, word: str) -> list[int]:
        return [latest[word] for latest in self._examples if word in latest]

    def marked_forms(self) -> dict[str, dict[str, int]]:
        """For each bare word, the ways in which enough people have marked it, and how many did."""
        forms: dict[str, dict[str, int]] = defaultdict(dict)
        for form, people in self._people_marking.most_common():
            if people >= FEWEST_PEOPLE and form != folded(form):
                forms[folded(form)][form] = people
        return forms
