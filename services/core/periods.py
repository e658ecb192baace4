"""Dividing time into hours, days, weeks, months or years, by the line's clock."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from itertools import islice
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta


class Step(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


_LENGTHS = {
    Step.DAY: relativedelta(days=1),
    Step.WEEK: relativedelta(weeks=1),
    Step.MONTH: relativedelta(months=1),
    Step.YEAR: relativedelta(years=1),
}


class Periods:
    """`edges` holds the start of each period, and then the end of the last."""

    def __init__(self, step: Step, edges: Sequence[datetime]) -> None:
        self.step, self.edges, self.starts = step, edges, edges[:-1]
        self._utc_starts = [start.astimezone(UTC) for start in self.starts]  # quicker to compare

    def number_of(self, moment: datetime) -> int | None:
        """None before the first period. The last one takes everything after it too."""
        begun = bisect_right(self._utc_starts, moment)
        return begun - 1 if begun else None


def periods_covering(
    first: float, last: float, zone: ZoneInfo, most: int, shortest: Step, longest: Step = Step.YEAR
) -> Periods:
    """In the shortest step of which `most` cover these Unix times, or else in the longest, however many."""
    steps = list(Step)
    for step in steps[steps.index(shortest) : steps.index(longest)]:
        if len(edges := list(islice(_edges(first, last, zone, step), most + 2))) <= most + 1:
            return Periods(step, edges)
    return Periods(longest, list(_edges(first, last, zone, longest)))


def _edges(first: float, last: float, zone: ZoneInfo, step: Step) -> Iterator[datetime]:
    edge = _start_of(datetime.fromtimestamp(first, zone), step)
    yield edge
    while edge.timestamp() <= last:
        if step == Step.HOUR:  # which may be skipped or repeated when the clocks change
            edge = (edge.astimezone(UTC) + timedelta(hours=1)).astimezone(zone)
        else:
            edge += _LENGTHS[step]
        yield edge


def _start_of(moment: datetime, step: Step) -> datetime:
    hour = moment.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0, fold=0)
    return {
        Step.HOUR: hour,
        Step.DAY: day,
        Step.WEEK: day - timedelta(days=day.weekday()),
        Step.MONTH: day.replace(day=1),
        Step.YEAR: day.replace(month=1, day=1),
    }[step]
