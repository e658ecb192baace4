"""Broadcasts, their recipients, and the consent of people who were imported."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "broadcasts",
        sa.Column("id", NUMBER, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False, index=True),
        sa.Column("revision", NUMBER, nullable=False),
        sa.Column("segment", sa.JSON(), nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("starts_at", MOMENT),
        sa.Column("stops_at", MOMENT),
        sa.Column("preview", sa.JSON()),
        sa.Column("author_ids", sa.JSON(), nullable=False),
        sa.Column("approver_id", NUMBER, sa.ForeignKey("users.id")),
        sa.Column("queued_to", NUMBER, nullable=False),
        sa.Column("queued_at", MOMENT),
        sa.Column("begun_at", MOMENT),
        sa.Column("ended_at", MOMENT),
        sa.Column("problem", sa.Text()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "recipients",
        sa.Column("id", NUMBER, primary_key=True),
        sa.Column("broadcast_id", NUMBER, sa.ForeignKey("broadcasts.id", ondelete="CASCADE"), nullable=False),
        sa.Column("contact_id", NUMBER, sa.ForeignKey("contacts.id", ondelete="CASCADE"), nullable=False),
        sa.Column("channel", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.Column("attempts", NUMBER, nullable=False, server_default="0"),
        sa.Column("message_id", NUMBER, sa.ForeignKey("messages.id", ondelete="CASCADE")),
        sa.Column("problem", sa.Text()),
        sa.Column("test_of", sa.Text(), nullable=False, server_default=""),
    )
    op.create_index(
        "ix_recipients_turn", "recipients", ["broadcast_id", "status", "test_of", "channel", "due_at"]
    )
    op.create_index("ix_recipients_contact", "recipients", ["contact_id", "broadcast_id"])
    made = sa.text("message_id IS NOT NULL")
    op.create_index(
        "ix_recipients_message", "recipients", ["message_id"], sqlite_where=made, postgresql_where=made
    )
    op.create_table(
        "consent_records",
        sa.Column("id", NUMBER, primary_key=True),
        sa.Column("recorder_id", NUMBER, sa.ForeignKey("users.id"), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("how", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("revoked_at", MOMENT),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "recorded_consents",
        sa.Column("contact_id", NUMBER, sa.ForeignKey("contacts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "record_id",
            NUMBER,
            sa.ForeignKey("consent_records.id", ondelete="CASCADE"),
            primary_key=True,
            index=True,
        ),
    )
