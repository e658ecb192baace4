"""Triggers that mark a block of facts stale, whichever code changes what it was built from.

Storing a message and analysing it for the first time fire none of them.
"""

from sqlalchemy import Connection

from models.insights import BLOCK_SIZE

_REVISED = """
    (old.variety IS NOT NULL
     AND (old.variety {differs} new.variety OR old.sentiment {differs} new.sentiment))
    OR old.conversation_id <> new.conversation_id
    OR old.corrected_variety {differs} new.corrected_variety
    OR old.corrected_sentiment {differs} new.corrected_sentiment
"""

_OF_THE_CONTACT = """m.id / {size} AS block FROM messages m
                     JOIN conversations c ON c.id = m.conversation_id WHERE c.contact_id = old.id"""

# Name: table, event, the blocks that it touches, condition.
_TRIGGERS = {
    "message_revised": (
        "messages",
        "UPDATE OF conversation_id, variety, sentiment, corrected_variety, corrected_sentiment",
        "old.id / {size} AS block",
        _REVISED,
    ),
    "message_deleted": ("messages", "DELETE", "old.id / {size} AS block", "true"),
    "answer_added": ("answers", "INSERT", "new.message_id / {size} AS block", "true"),
    "answer_revised": (
        "answers",
        "UPDATE",
        "old.message_id / {size} AS block",
        "old.predicted {differs} new.predicted OR old.corrected {differs} new.corrected",
    ),
    "answer_deleted": ("answers", "DELETE", "old.message_id / {size} AS block", "true"),
    "conversation_moved": (
        "conversations",
        "UPDATE OF contact_id",
        "m.id / {size} AS block FROM messages m WHERE m.conversation_id = old.id",
        "true",
    ),
    "contact_withdrew": (
        "contacts",
        "UPDATE OF withdrawn",
        _OF_THE_CONTACT,
        "old.withdrawn <> new.withdrawn",
    ),
}


def drop(connection: Connection) -> None:
    for name in _TRIGGERS:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}")
        else:
            connection.exec_driver_sql(f"DROP FUNCTION IF EXISTS {name} CASCADE")


def create(connection: Connection) -> None:
    define = _for_sqlite if connection.dialect.name == "sqlite" else _for_postgresql
    for name, (table, event, blocks, condition) in _TRIGGERS.items():
        head = f"CREATE TRIGGER {name} AFTER {event} ON {table} FOR EACH ROW WHEN ({condition})"
        for statement in define(name, head, f"(SELECT {blocks.format(size=BLOCK_SIZE)})"):
            connection.exec_driver_sql(statement)


def _for_sqlite(name: str, head: str, blocks: str) -> list[str]:
    """A new stamp each time, so that a build which is already under way cannot clear the mark."""
    return [
        f"""{head.format(differs="IS NOT")} BEGIN
                DELETE FROM stale_marks WHERE block IN {blocks};
                INSERT INTO stale_marks (block, stamp) SELECT block, random() FROM {blocks};
            END"""
    ]


def _for_postgresql(name: str, head: str, blocks: str) -> list[str]:
    """A mark for each transaction, so that writers never wait for one another."""
    return [
        f"""CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                INSERT INTO stale_marks (block, stamp) SELECT block, txid_current() FROM {blocks} touched
                ON CONFLICT DO NOTHING;
                RETURN NULL;
            END $$""",
        f"{head.format(differs='IS DISTINCT FROM')} EXECUTE FUNCTION {name}()",
    ]
