"""The views that analysts query. They hold no data, so they are made anew after each migration."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Boolean, Connection, Float, TableClause, Text, column, table
from sqlalchemy.types import TypeEngine

from models import triggers
from models.base import Moment, Number
from models.learning import BETWEEN_CODES, NONE_OF_THESE


class Field(NamedTuple):
    meaning: str
    sql: str
    type: TypeEngine[Any] = Text()


class View(NamedTuple):
    meaning: str
    source: str
    fields: dict[str, Field]


def _who_said(corrected: str, predicted: str) -> str:
    return f"CASE WHEN {corrected} IS NOT NULL THEN 'person' WHEN {predicted} IS NOT NULL THEN 'model' END"


_READABLE = "NOT p.withdrawn AND m.masking IS NULL"
_TEXT = "CASE WHEN m.kind = 'answer' THEN '<answer>' ELSE m.text END"  # it holds an age or a place
_PROVIDER_ID = """CASE WHEN m.masking IS NULL OR m.origin <> 'imported'
                       THEN coalesce(m.masked_provider_id, m.provider_id) END"""
_TAGS = """(SELECT nullif(CAST({json_array}(t.name) AS text), '[]')
            FROM (SELECT name FROM tags WHERE conversation_id = m.conversation_id ORDER BY name) t)"""
# Yorùbá's tone marks and underdot, where a keyboard sends them as characters of their own.
_UNMARKED = "(' ' || replace(replace(replace(m.text, '\u0300', ''), '\u0301', ''), '\u0323', '') || ' ')"
EPISODE = f"""(SELECT e.name FROM episodes e
               WHERE m.dated AND e.ends_at > m.created_at AND e.starts_at <= m.created_at
                 AND (e.pattern IS NULL
                      OR m.masking IS NULL AND m.kind <> 'answer' AND {_UNMARKED} {{holds_pattern}})
               ORDER BY e.pattern IS NULL, e.starts_at DESC, e.id DESC LIMIT 1)"""

_CODES_ON_SQLITE = f"""json_each(CASE WHEN q.several
    THEN '[' || replace(json_quote(a.answer), '{BETWEEN_CODES}', '","') || ']'
    ELSE json_quote(a.answer) END) code"""
_CODES_ON_POSTGRESQL = f"""unnest(CASE WHEN q.several
    THEN string_to_array(a.answer, '{BETWEEN_CODES}') ELSE ARRAY[a.answer] END) code(value)"""

DIALECTS = {
    "sqlite": {
        "json_array": "json_group_array",
        "holds_pattern": "GLOB '*' || e.pattern || '*'",
        "codes": _CODES_ON_SQLITE,
    },
    "postgresql": {"json_array": "json_agg", "holds_pattern": "~ e.pattern", "codes": _CODES_ON_POSTGRESQL},
}

DEFINITIONS = {
    "message_log": View(
        "One row for each message, in or out. Broadcasts are left out.",
        # Who got a broadcast would give away its segment, which may be a small group by fields.
        """messages m
           JOIN conversations c ON c.id = m.conversation_id AND m.origin <> 'broadcast'
           JOIN contacts p ON p.id = c.contact_id""",
        {
            "id": Field("The message's number.", "m.id", Number),
            "provider_id": Field("The provider's id for it, or a keyed hash.", _PROVIDER_ID),
            "created_at": Field(
                "When it was sent, in UTC. Null if it was imported with no date.",
                "CASE WHEN m.dated THEN m.created_at END",
                Moment(),
            ),
            "channel": Field("Such as twilio, whatsapp, telegram, africastalking or import.", "c.channel"),
            "direction": Field("in or out.", "m.direction"),
            "contact": Field("The person's pseudonym.", "p.pseudonym"),
            "text": Field(
                "Masked text. Null until its names are hidden, and once the person has withdrawn. "
                "An answer to a follow-up question shows only as <answer>.",
                f"CASE WHEN {_READABLE} THEN {_TEXT} END",
            ),
            "normalised": Field(
                "The same, in standard spellings.", f"CASE WHEN {_READABLE} THEN m.normalised END"
            ),
            "variety": Field(
                "A code such as sheng; und for unsure. Null until it is analysed.",
                "coalesce(m.corrected_variety, m.variety)",
            ),
            "sentiment": Field(
                "positive, neutral or negative.", "coalesce(m.corrected_sentiment, m.sentiment)"
            ),
            "status": Field("received, or how far a reply has got.", "m.status"),
            "pack": Field("The version of the models that analysed it.", "m.pack"),
            "episode": Field(
                "The name of its episode, if it has one.",
                f"CASE WHEN NOT p.withdrawn THEN {EPISODE} END",  # a keyword would tell what the text held
            ),
            "tags": Field("The conversation's tags, as a JSON list.", _TAGS),
            "kind": Field(
                "text, media, location, keyword (such as STOP), command, reaction or answer.", "m.kind"
            ),
            "origin": Field("live, recovered or imported; for a reply, person or automatic.", "m.origin"),
            "conversation": Field("The conversation's number.", "m.conversation_id", Number),
            "variety_source": Field("person or model.", _who_said("m.corrected_variety", "m.variety")),
            "sentiment_source": Field("person or model.", _who_said("m.corrected_sentiment", "m.sentiment")),
            "withdrawn": Field("Whether the person has withdrawn their texts.", "p.withdrawn", Boolean()),
        },
    ),
    "answer_log": View(
        "One row for each answer of a message to a custom question, except for people who have withdrawn.",
        """answers a
           JOIN messages m ON m.id = a.message_id
           JOIN conversations c ON c.id = m.conversation_id
           JOIN contacts p ON p.id = c.contact_id AND NOT p.withdrawn
           LEFT JOIN questions q ON q.key = a.question
           JOIN {codes} ON a.answer IS NOT NULL""",
        {
            "message_id": Field("Joins to message_log.id.", "a.message_id", Number),
            "question": Field("The question's key.", "a.question"),
            "answer": Field(
                f"People's answer if they gave one, or else the model's. It may be '{NONE_OF_THESE}'.",
                "code.value",
            ),
            "source": Field("person or model.", _who_said("a.corrected", "a.predicted")),
            "confidence": Field("The model's confidence in its own answer.", "a.confidence", Float()),
        },
    ),
    "contact_log": View(
        "One row for each contact and field, unless few people share that mix of values, or they withdrew.",
        """field_values v
           JOIN contacts p ON p.id = v.contact_id AND NOT p.withdrawn AND v.disclosed IS NOT NULL""",
        {
            "contact": Field("Joins to message_log.contact.", "p.pseudonym"),
            "field": Field("age, gender, place, or one of the team's own.", "v.field"),
            # PostgreSQL may try a query's conditions before the join's, and quote a value in an error.
            "value": Field("Today's age band, or a group.", "CASE WHEN NOT p.withdrawn THEN v.disclosed END"),
        },
    ),
    "tag_log": View(
        "One row for each tag on a conversation.",
        "tags t",
        {
            "conversation": Field("Joins to message_log.conversation.", "t.conversation_id", Number),
            "tag": Field("The tag.", "t.name"),
        },
    ),
    "episode_log": View(
        "One row for each episode.",
        "episodes e",
        {
            "episode": Field("Joins to message_log.episode.", "e.name"),
            "starts_at": Field("When it starts, in UTC.", "e.starts_at", Moment()),
            "ends_at": Field("When it ends, in UTC.", "e.ends_at", Moment()),
            "keyword": Field("What its messages must hold, if anything.", "e.keyword"),
        },
    ),
}

_READERS = """
    SELECT DISTINCT pg_get_userbyid(grantee) FROM pg_class, aclexplode(relacl)
    WHERE oid = to_regclass('message_log') AND grantee NOT IN (relowner, 0) AND privilege_type = 'SELECT'
"""


def _as_table(name: str) -> TableClause:
    return table(name, *(column(key, field.type) for key, field in DEFINITIONS[name].fields.items()))


message_log = _as_table("message_log")


def drop(connection: Connection) -> list[str]:
    """Clear the way for a migration. Return the logins that could read the views, for `create`."""
    on_sqlite = connection.dialect.name == "sqlite"
    readers = [] if on_sqlite else list(connection.exec_driver_sql(_READERS).scalars())
    triggers.drop(connection)
    for name in DEFINITIONS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
    return readers


def create(connection: Connection, readers: Iterable[str]) -> None:
    for name, view in DEFINITIONS.items():
        fields = ", ".join(f"{field.sql} AS {key}" for key, field in view.fields.items())
        query = f"SELECT {fields} FROM {view.source}".format_map(DIALECTS[connection.dialect.name])
        connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")
    triggers.create(connection)
    for reader in readers:
        grant(connection, reader)


def grant(connection: Connection, login: str) -> None:
    quoted = connection.dialect.identifier_preparer.quote_identifier(login)
    connection.exec_driver_sql(f"GRANT SELECT ON {', '.join(DEFINITIONS)} TO {quoted}")
