import random
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from services.language.errors import Refusal
from services.tables import DateOrder, date_order, parse_date

NAIROBI = ZoneInfo("Africa/Nairobi")
SPELLINGS = [
    "2024-01-25 14:30", "2024-01-25T11:30:00Z", "2024-01-25T06:30:00.000-05:00", "25/01/2024 14:30",
    "1/25/24 2:30 PM", "25.01.2024 14.30", "2024/01/25 14:30", "25-Jan-24 14:30",
    "Thu, 25 Jan 2024 11:30:00 +0000", "25 Jan 2024 12:30 WAT", "2024-01-25 14:30 GMT+3", "45316,6041666667",
    "2024-01-25 14.30", "25/1/2024 14:30:00",
    "1706182200", "1706182200000", " 25/01/2024,\u202f14:30 ", "January 25th, 2024 at 2:30pm",
]  # fmt: skip


@pytest.mark.parametrize("written", SPELLINGS)
def test_each_spelling_gives_the_same_moment(written):
    assert parse_date(written, zone=NAIROBI) == datetime(2024, 1, 25, 11, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2024", "day first or month first"),
        ("25 January", "not a whole date"),
        ("14:30", "not a whole date"),
        ("31/02/2024", "not a whole date"),
        ("1900-01-01", "not a whole date"),
        ("2024-01-25 14:30 IST", "several meanings"),
    ],
)
def test_a_doubtful_date_is_refused(written, cause):
    with pytest.raises(Refusal, match=cause):
        parse_date(written)


@pytest.mark.parametrize("day", ["25/01/2024", "2024-01-25 00:00:00", "45316"])
def test_a_time_in_a_cell_of_its_own_is_read_or_refused(day):
    for time in (
        "19h05",
        "19:05 hrs",
        "1905hrs",
        "19:05:00 EAT",
        "7.05 p.m.",
        "0.7951389",
        "1899-12-30 19:05:00",
    ):
        assert parse_date(day, zone=NAIROBI, time=time) == datetime(2024, 1, 25, 16, 5, tzinfo=UTC), time
    for time in ("7pm", "7 PM", "19h"):
        assert parse_date(day, zone=NAIROBI, time=time) == datetime(2024, 1, 25, 16, tzinfo=UTC), time
    with pytest.raises(Refusal, match="evening"):
        parse_date(day, time="evening")


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("17:00 IST", "Asia/Kolkata"),
        ("07:30 AST", "America/Port_of_Spain"),
        ("04:30 PDT", "America/Los_Angeles"),
    ],
)
def test_a_zones_short_name_is_known_in_that_zone(written, zone):
    moment = parse_date(f"2024-07-25 {written}", zone=ZoneInfo(zone))

    assert moment == datetime(2024, 7, 25, 11, 30, tzinfo=UTC)


def test_one_date_settles_its_column():
    assert date_order(["01/02/2024", "", "25/02/2024"]) == DateOrder.DAY_FIRST
    assert date_order(["01/02/2024", "2024-02-25"]) is None
    with pytest.raises(Refusal, match="both 25/02/2024 and 02/25/2024"):
        date_order(["25/02/2024", "02/25/2024"])


def test_a_garbled_date_gives_a_moment_or_a_refusal():
    chance = random.Random(0)
    for _ in range(3000):
        letters = list(chance.choice(SPELLINGS))
        for _ in range(chance.randint(1, 4)):
            letters[chance.randrange(len(letters))] = chance.choice([*"0199:/-+.,TZ \0٣²", "", "99999"])
        with suppress(Refusal):
            assert parse_date("".join(letters), chance.choice([None, *DateOrder]), NAIROBI).tzinfo is UTC
