import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from services.words.counts import MOST_PERIODS, WordCounts, trend_periods
from services.words.messages import AudienceMessage

FIRST = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 20


def counted(said):
    """Each (text, day, variety) is from a contact of its own."""
    periods = trend_periods(FIRST, FIRST + timedelta(DAYS - 1), ZoneInfo("UTC"))
    messages = [
        AudienceMessage(n, n, text, FIRST + timedelta(day), True, variety, None)
        for n, (text, day, variety) in enumerate(said)
    ]
    return WordCounts({message.text for message in messages}, periods, messages)


def test_a_handful_of_late_uses_is_not_a_rise():
    """Among thousands of rare words, a few will have all their uses late by chance."""
    usual = [("sasa", day, "sheng") for day in range(DAYS)] * 50
    counts = counted(usual + [("mbogi", DAYS - 1, "sheng")] * 12 + [("rada", DAYS - 1, "sheng")] * 5)
    assert counts.rise("mbogi")
    assert not counts.rise("rada")


def test_a_word_that_all_share_is_not_typical_of_a_small_variety():
    sizes = {("phone", "eng"): 20, ("phone", "pcm"): 6, ("wahala", "eng"): 12, ("wahala", "pcm"): 10}
    sizes |= {("the", "eng"): 268, ("dey", "pcm"): 34}
    counts = counted((word, 0, variety) for (word, variety), size in sizes.items() for _ in range(size))
    assert [counts.typical_variety(word) for word in ("phone", "wahala")] == ["eng", "pcm"]


@pytest.mark.parametrize("seed", range(20))
def test_every_moment_of_a_lines_last_three_years_falls_in_its_own_period(seed):
    rng, zone = random.Random(seed), ZoneInfo("America/Havana")
    first = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=rng.randrange(9000))
    last = first + timedelta(days=2 ** rng.uniform(-2, 10))
    periods = trend_periods(first, last, zone)
    assert len(periods.starts) <= MOST_PERIODS
    assert (periods.number_of(first), periods.number_of(last)) == (0, len(periods.starts) - 1)
    moment = first + (last - first) * rng.random()
    begun = [start for start in periods.starts if start.date() <= moment.astimezone(zone).date()]
    assert periods.number_of(moment) == len(begun) - 1
