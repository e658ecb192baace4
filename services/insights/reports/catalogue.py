"""Making, changing and freezing reports."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, insert, literal, select
from sqlalchemy.orm import Session, defer

from models.base import now
from models.database import Database
from models.reports import Quote, Report
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.errors import Conflict, NotFound, Unavailable
from services.insights.dashboard import in_its_turn
from services.insights.reports.contents import Outline, ReportFigures
from services.language.errors import Refusal

MOST_REPORTS = 500


class ReportEntry(NamedTuple):
    id: int
    outline: Outline
    frozen_at: datetime | None


def all_reports(session: Session) -> Sequence[ReportEntry]:
    newest_first = select(Report).options(defer(Report.figures)).order_by(Report.id.desc())
    return [*map(_entry, session.scalars(newest_first))]


def find_report(session: Session, number: int) -> ReportEntry:
    return _entry(_row(session, number))


def add_report(session: Session, outline: Outline) -> int:
    if session.execute(select(func.count(Report.id))).scalar_one() >= MOST_REPORTS:
        raise Conflict(f"A line can have {MOST_REPORTS} reports. Remove an old one first.")
    session.add(report := Report(outline=_checked(outline).model_dump()))
    session.flush()
    return report.id


def change_report(session: Session, number: int, outline: Outline) -> None:
    held_draft(session, number).outline = _checked(outline).model_dump()


def copy_report(session: Session, number: int) -> int:
    """A draft with the same outline and quotes."""
    copy = add_report(session, find_report(session, number).outline)
    kept = [column for column in Quote.__table__.c if column.key not in ("id", "report_id")]
    theirs = select(literal(copy), *kept).where(Quote.report_id == number).order_by(Quote.id)
    session.execute(insert(Quote).from_select(["report_id", *(column.key for column in kept)], theirs))
    return copy


def remove_report(session: Session, number: int, actor: Actor | None) -> None:
    session.delete(report := _row(session, number))
    audit(session, actor, "removed a report", _entry(report).outline.title)


def figures_of(session: Session, number: int) -> ReportFigures:
    """A draft's are counted afresh."""
    from services.insights.reports.counter import counted  # NumPy would slow the server's start

    if (report := _row(session, number)).figures:
        return ReportFigures.model_validate(report.figures)
    return in_its_turn(lambda: counted(session, _entry(report).outline))


async def freeze(database: Database, number: int, actor: Actor | None) -> None:
    entry, figures = await database.read(lambda s: (find_report(s, number), figures_of(s, number)))
    if not figures.up_to_date:
        raise Unavailable("The figures are catching up with a large change. Try again in a few seconds.")
    if figures.gone:
        raise Conflict(f"The line no longer has {', '.join(figures.gone)}. Change the report first.")

    def store(session: Session) -> None:
        if _entry(report := held_draft(session, number)) != entry:
            raise Conflict("A colleague changed the report just now. Read it again before you freeze it.")
        report.frozen_at, report.figures = now(), figures.model_dump(mode="json")
        audit(session, actor, "froze a report", entry.outline.title)

    await database.write(store)


def held_draft(session: Session, number: int) -> Report:
    """Nobody can freeze it until the transaction ends."""
    session.execute(select(Report.id).filter_by(id=number).with_for_update())
    if (report := _row(session, number)).frozen_at:
        raise Conflict("This report is frozen. Make a copy to change it.")
    return report


def _row(session: Session, number: int) -> Report:
    if report := session.get(Report, number):
        return report
    raise NotFound("That report has been removed.")


def _entry(report: Report) -> ReportEntry:
    return ReportEntry(report.id, Outline.model_validate(report.outline), report.frozen_at)


def _checked(outline: Outline) -> Outline:
    if not outline.episodes:
        raise Refusal("Tick at least one episode.")
    return outline
