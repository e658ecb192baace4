"""Queries to start from: the examples, and those that the team has saved."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.insights import SavedQuery
from services.core.errors import Conflict, NotFound, Overwrite
from services.language.errors import Refusal
from services.language.text.anonymity import FEWEST_PEOPLE

MAX_SAVED = 200
MAX_NAME_LENGTH = 80

EXAMPLES = {
    "The latest messages": """\
SELECT created_at, contact, variety, sentiment, text
FROM message_log
WHERE direction = 'in'
ORDER BY id DESC
LIMIT 20""",
    "Messages and people by day (UTC)": """\
SELECT date(created_at) AS day, count(*) AS messages, count(DISTINCT contact) AS people
FROM message_log
WHERE direction = 'in' AND created_at IS NOT NULL
GROUP BY 1
ORDER BY 1 DESC""",
    "Sentiment by variety": f"""\
SELECT variety, sentiment, count(DISTINCT contact) AS people
FROM message_log
WHERE direction = 'in' AND sentiment IS NOT NULL
GROUP BY 1, 2
HAVING count(DISTINCT contact) >= {FEWEST_PEOPLE}
ORDER BY 1, 2""",
    "Answers to your own questions, by episode": f"""\
SELECT m.episode, a.question, a.answer, count(DISTINCT m.contact) AS people
FROM message_log m
JOIN answer_log a ON a.message_id = m.id
GROUP BY 1, 2, 3
HAVING count(DISTINCT m.contact) >= {FEWEST_PEOPLE}
ORDER BY 1, 2, 3""",
    "People by age and gender": """\
SELECT age.value AS age, gender.value AS gender, count(*) AS people
FROM contact_log age
JOIN contact_log gender ON gender.contact = age.contact AND gender.field = 'gender'
WHERE age.field = 'age'
GROUP BY 1, 2
ORDER BY 1, 2""",
    "The commonest tags": """\
SELECT tag, count(*) AS conversations
FROM tag_log
GROUP BY 1
ORDER BY 2 DESC""",
    "How replies fared on each channel": """\
SELECT channel, status, count(*) AS replies
FROM message_log
WHERE direction = 'out'
GROUP BY 1, 2
ORDER BY 1, 3 DESC""",
}
"""Each runs on SQLite and on PostgreSQL."""


def saved_queries(session: Session) -> dict[str, str]:
    return {query.name: query.sql for query in session.scalars(select(SavedQuery).order_by(SavedQuery.name))}


def save_query(session: Session, name: str, sql: str, overwrite: str = "") -> None:
    """A query of the same name is replaced only by someone who has seen it, and gives it as `overwrite`."""
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME_LENGTH or not sql.strip():
        raise Refusal(
            f"To save a query, write it and give it a name of at most {MAX_NAME_LENGTH} characters."
        )
    if session.execute(select(func.count()).where(SavedQuery.name != name)).scalar_one() >= MAX_SAVED:
        raise Conflict(f"A line can keep {MAX_SAVED} queries. Remove one first.")
    saved = session.get(SavedQuery, name, with_for_update=True)
    if saved and saved.sql.split() not in (sql.split(), overwrite.split()):
        raise Overwrite(f"A query called “{name}” is already saved. Rename yours, or replace it.", saved.sql)
    session.merge(SavedQuery(name=name, sql=sql))


def remove_query(session: Session, name: str, seen: str) -> None:
    if not (saved := session.get(SavedQuery, name, with_for_update=True)):
        raise NotFound(f"There is no query called “{name}”. A colleague may have removed it.")
    if saved.sql.split() != seen.split():
        raise Conflict(f"A colleague has changed “{name}”. Open it again, and read it before you remove it.")
    session.delete(saved)
