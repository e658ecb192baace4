"""A report's totals as a workbook. It holds no quote, and nothing that the page hides."""

import io
from collections.abc import Iterator, Sequence

from xlsxwriter import Workbook

from services.insights.figures import Basis
from services.insights.reports.catalogue import ReportEntry
from services.insights.reports.contents import BASES, METHOD, GroupComparison, ReportFigures

Rows = Iterator[Sequence[object]]

_HIDDEN = "hidden"
_EVERYONE = "Everyone"
_NARROWEST, _WIDEST = 10, 100


def workbook(report: ReportEntry, figures: ReportFigures) -> bytes:
    sheets = {
        "About": _about(report, figures),
        "Episodes": _episodes(figures),
        "Who wrote": _audience(figures),
        "Shares": _shares(figures),
        "Reply times": _reply_times(figures),
    }
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file := io.BytesIO(), options | {"default_date_format": "yyyy-mm-dd"}) as book:
        bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
        for name, remaining in sheets.items():
            sheet, rows = book.add_worksheet(name), [*remaining]
            sheet.freeze_panes(1, 0)
            for number, column in enumerate(zip(*rows, strict=True)):
                longest = max(_NARROWEST, *(len(str(cell)) for cell in column))
                sheet.set_column(number, number, min(longest + 2, _WIDEST), wrapped)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, [*map(_as_typed, row)], None if number else bold)
    return file.getvalue()


def _as_typed(cell: object) -> object:
    """XlsxWriter takes `{=…}` for a formula, whatever its options."""
    return f" {cell}" if isinstance(cell, str) and cell.startswith("{=") else cell


def _about(report: ReportEntry, figures: ReportFigures) -> Rows:
    yield "Report", report.outline.title
    yield "Line", figures.line
    yield "Frozen" if report.frozen_at else "Draft, counted", f"{figures.counted_at:%-d %b %Y, %H:%M %Z}"
    yield from METHOD.items()
    yield from BASES.values()
    for question in figures.questions:
        yield question.name, " ".join([question.prompt, *question.cautions, *question.notes])


def _episodes(figures: ReportFigures) -> Rows:
    yield "Episode", "First day", "Last day", "People", "Messages", "New people", "Returning people"
    for turnout in filter(None, [*figures.episodes, figures.total]):
        yield [_HIDDEN if cell is None else cell for cell in dict(turnout).values()]


def _audience(figures: ReportFigures) -> Rows:
    yield "By", "Group", "People"
    yield from ((table.by, group.name, group.people) for table in figures.audience for group in table.groups)


def _shares(figures: ReportFigures) -> Rows:
    yield (
        "Question",
        "By",
        "Group",
        "Answer",
        "Share (%)",
        "Low (%)",
        "High (%)",
        "Out of (people)",
        "Basis",
        "Checked",
    )
    for question in figures.questions:
        everyone = GroupComparison(by=_EVERYONE, groups=[*filter(None, [question.overall])], is_whole=True)
        for table in (everyone, *question.comparisons):
            for group in table.groups:
                basis = BASES[group.basis or Basis.UNMEASURED][0]
                for answer, found in zip(question.answers, group.estimates, strict=True):
                    cells = found.share, found.low, found.high, group.people, basis, group.checked
                    yield question.name, table.by, group.name, answer, *cells


def _reply_times(figures: ReportFigures) -> Rows:
    yield "Replies", "Median wait (minutes)", "Nine in ten within (minutes)"
    if times := figures.reply_times:
        yield times.replies, round(times.median_seconds / 60, 1), round(times.nine_in_ten_seconds / 60, 1)
