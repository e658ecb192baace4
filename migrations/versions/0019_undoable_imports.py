"""Which messages and people each import brought, so that it can be corrected and undone."""

import sqlalchemy as sa
from alembic import op

from models.base import Json, Number

revision = "0019"
down_revision = "0018"

# The first release wrote its file's key into the id of each row that had none of its own.
EARLIER_MESSAGES = """
    INSERT INTO imported_messages (import_id, message_id, added)
    SELECT i.id, m.id, true FROM messages m
    JOIN (SELECT min(id) AS id, file_key FROM imports GROUP BY file_key) i
      ON i.file_key = substr(m.provider_id, 8, 8)
    WHERE m.origin = 'imported' AND substr(m.provider_id, 1, 7) = 'import-'"""
EARLIER_CONTACTS = """
    INSERT INTO imported_contacts (import_id, contact_id)
    SELECT DISTINCT i.import_id, c.contact_id FROM imported_messages i
    JOIN messages m ON m.id = i.message_id
    JOIN conversations c ON c.id = m.conversation_id
    JOIN addresses a ON a.id = c.address_id AND substr(a.address, 1, 4) <> 'row:'"""


def _key(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, Number, sa.ForeignKey(target, ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.add_column("imports", sa.Column("user_id", Number))
    for name in ("corrected", "people", "removed"):
        op.add_column("imports", sa.Column(name, Number, server_default="0", nullable=False))
    op.create_table(
        "imported_messages",
        _key("import_id", "imports.id"),
        _key("message_id", "messages.id"),
        sa.Column("added", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("replaced", Json),
    )
    op.create_table(
        "imported_contacts",
        _key("import_id", "imports.id"),
        _key("contact_id", "contacts.id"),
        sa.Column("replaced", Json),
    )
    op.create_index("ix_imported_messages_message_id", "imported_messages", ["message_id"])
    op.create_index("ix_imported_contacts_contact_id", "imported_contacts", ["contact_id"])
    op.execute(EARLIER_MESSAGES)
    op.execute(EARLIER_CONTACTS)
    op.execute("UPDATE imports SET fingerprint = NULL")
