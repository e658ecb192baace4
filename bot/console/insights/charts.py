"""What the templates draw with. Charts are SVG placed in percentages, so their text never shrinks."""

import asyncio
import io
import math
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any
from urllib.parse import urlencode

from aiohttp import web
from pydantic import BaseModel

from bot.console.pages import render
from services.core.periods import Step
from services.insights.figures import FEWEST_AUDITED, Band, Group, Span, is_counted_by_code
from services.insights.selection import FILTERS, REPLY_FILTERS
from services.questions.catalogue import Question
from services.tables import write_csv

_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))
_SPAN_NAMES = {
    Step.HOUR: ("%-d %b %H:%M", "%a %-d %b %Y, %H:%M"),
    Step.DAY: ("%-d %b", "%a %-d %b %Y"),
    Step.WEEK: ("%-d %b", "Week of %-d %b %Y"),
    Step.MONTH: ("%b %Y", "%B %Y"),
    Step.YEAR: ("%Y", "%Y"),
}
_MOST_GRID_LINES = 4
_MOST_SHARES = 600  # more are slow to draw, and too many to read


def page(request: web.Request, template: str, /, **context: Any) -> web.Response:
    helpers = (
        link,
        day,
        duration,
        band_name,
        span_name,
        grid_lines,
        percent,
        answers_to_show,
        is_counted_by_code,
    )
    named = {helper.__name__: helper for helper in helpers}
    constants = {"fewest_audited": FEWEST_AUDITED, "filters": FILTERS, "reply_filters": REPLY_FILTERS}
    response = render(request, f"insights/{template}.html", **named, **constants, **context)
    response.enable_compression()
    return response


async def csv_download(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> web.Response:
    await asyncio.to_thread(write_csv, file := io.BytesIO(), header, rows)
    return web.Response(
        body=file.getvalue(), content_type="text/csv", charset="utf-8", headers=attachment(f"{name}.csv")
    )


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="oletalk-{name}"'}


def link(path: str, query: BaseModel, *only: str, **changes: object) -> str:
    """The path with the query's choices, or `only` these of them, and some changed."""
    chosen = query.model_dump(mode="json", exclude_defaults=True, include=set(only) or None) | changes
    given = {name: value for name, value in chosen.items() if value not in (None, [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def day(when: date) -> str:
    return f"{when:%-d %b %Y}"


def span_name(span: Span, step: Step, *, short: bool = False) -> str:
    return span.start.strftime(_SPAN_NAMES[step][not short])


def duration(seconds: int) -> str:
    size, unit = next(((size, unit) for size, unit in _UNITS if seconds >= size), _UNITS[-1])
    amount = round(seconds / size, 1 if size > 60 else None)
    return f"{amount:g} {unit}{'' if amount == 1 else 's'}"


def band_name(band: Band) -> str:
    if not band.seconds_under:
        return f"Over {duration(band.seconds_from)}"
    if not band.seconds_from:
        return f"Under {duration(band.seconds_under)}"
    (amount, unit), limit = duration(band.seconds_from).split(), duration(band.seconds_under)
    return f"{amount} to {limit}" if unit in limit else f"{amount} {unit} to {limit}"


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def answers_to_show(question: Question, groups: Sequence[Group]) -> tuple[list[int], int]:
    """Their places among a group's shares, and how many more were given. Codes go commonest first."""
    shares = groups[0].shares
    given = [number for number in range(len(shares)) if any(group.shares[number].share for group in groups)]
    if not is_counted_by_code(question):
        return given, 0
    shown = sorted(given, key=lambda number: -shares[number].share)[: _MOST_SHARES // len(groups)]
    return shown, len(given) - len(shown)


def grid_lines(highest: int) -> range:
    """Round numbers from zero, of which the last is at least `highest`."""
    power = 10 ** max(0, math.floor(math.log10(max(highest, 1) / _MOST_GRID_LINES)))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor * _MOST_GRID_LINES >= highest)
    return range(0, max(highest, 1) + gap, gap)
