"""Triggers that mark a block of facts stale, whichever code changes what it was built from.

One more deletes a vector when its text changes. Storing a message, and analysing and masking it for the
first time, mark no block.
"""

from sqlalchemy import Connection

from models.insights import BLOCK_SIZE

_REVISED = """
    (old.variety IS NOT NULL
     AND (old.variety {differs} new.variety OR old.sentiment {differs} new.sentiment))
    OR old.conversation_id <> new.conversation_id OR old.created_at <> new.created_at
    OR old.corrected_variety {differs} new.corrected_variety
    OR old.corrected_sentiment {differs} new.corrected_sentiment OR old.direction <> new.direction
    OR old.kind <> new.kind
"""

_OF_THE_CONTACT = """m.id / {size} AS block FROM messages m
                     JOIN conversations c ON c.id = m.conversation_id WHERE c.contact_id = old.id"""

# Name: table, event, the blocks that it touches, condition.
_TRIGGERS = {
    "message_revised": (
        "messages",
        "UPDATE OF conversation_id, created_at, direction, kind, variety, sentiment, corrected_variety, "
        "corrected_sentiment",
        "old.id / {size} AS block",
        _REVISED,
    ),
    "message_unmasked": (
        "messages",
        "UPDATE OF masking",
        "old.id / {size} AS block",
        "old.masking IS NULL AND new.masking IS NOT NULL",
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
# A new stamp each time, so that a build which is already under way cannot clear the mark.
_MARK_ON_SQLITE = """DELETE FROM stale_marks WHERE block IN {0};
                     INSERT INTO stale_marks (block, stamp) SELECT block, random() FROM {0};"""
# A mark for each transaction, so that writers never wait for one another.
_MARK_ON_POSTGRESQL = """INSERT INTO stale_marks (block, stamp) SELECT block, txid_current() FROM {0} touched
                         ON CONFLICT DO NOTHING;"""
_TEXT_CHANGED = "text_changed"


def drop(connection: Connection) -> None:
    for name in (*_TRIGGERS, _TEXT_CHANGED):
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}")
        else:
            connection.exec_driver_sql(f"DROP FUNCTION IF EXISTS {name} CASCADE")


def create(connection: Connection) -> None:
    mark = _MARK_ON_SQLITE if connection.dialect.name == "sqlite" else _MARK_ON_POSTGRESQL
    for name, (table, event, blocks, condition) in _TRIGGERS.items():
        action = mark.format(f"(SELECT {blocks.format(size=BLOCK_SIZE)})")
        _create(connection, name, f"{event} ON {table}", condition, action)
    forget = "DELETE FROM message_vectors WHERE message_id = old.id;"
    _create(connection, _TEXT_CHANGED, "UPDATE OF text ON messages", "old.text {differs} new.text", forget)


def _create(connection: Connection, name: str, event: str, condition: str, action: str) -> None:
    head = f"CREATE TRIGGER {name} AFTER {event} FOR EACH ROW WHEN ({condition})"
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"{head.format(differs='IS NOT')} BEGIN {action} END")
    else:
        body = f"BEGIN {action} RETURN NULL; END"
        connection.exec_driver_sql(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$"
        )
        connection.exec_driver_sql(f"{head.format(differs='IS DISTINCT FROM')} EXECUTE FUNCTION {name}()")
