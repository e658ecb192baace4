from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from services.words.messages import Heard
from services.words.periods import Periods
from services.words.tally import Tally

FIRST = datetime(2026, 3, 1, tzinfo=UTC)
DAYS = 20


def tallied(said):
    """Each (text, day, variety) is from a contact of its own."""
    periods = Periods(FIRST, FIRST + timedelta(DAYS - 1), ZoneInfo("UTC"))
    messages = [
        Heard(n, n, text, FIRST + timedelta(day), True, variety, None)
        for n, (text, day, variety) in enumerate(said)
    ]
    return Tally({message.text for message in messages}, periods, messages)


def test_a_handful_of_late_uses_is_not_a_rise():
    """Among thousands of rare words, a few will have all their uses late by chance."""
    usual = [("sasa", day, "sheng") for day in range(DAYS)] * 50
    tally = tallied(usual + [("mbogi", DAYS - 1, "sheng")] * 12 + [("rada", DAYS - 1, "sheng")] * 5)
    assert tally.rise("mbogi")
    assert not tally.rise("rada")


def test_a_word_that_all_share_is_not_typical_of_a_small_variety():
    sizes = {("phone", "eng"): 20, ("phone", "pcm"): 6, ("wahala", "eng"): 12, ("wahala", "pcm"): 10}
    sizes |= {("the", "eng"): 268, ("dey", "pcm"): 34}
    tally = tallied((word, 0, variety) for (word, variety), size in sizes.items() for _ in range(size))
    assert [tally.typical_variety(word) for word in ("phone", "wahala")] == ["eng", "pcm"]
