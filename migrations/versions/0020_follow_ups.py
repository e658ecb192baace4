"""Follow-up questions."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    number, moment = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), sa.DateTime(timezone=True)
    op.create_table(
        "follow_up_sequences",
        sa.Column("id", number, primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("episode", sa.Text()),
        sa.Column("questions", sa.JSON(), nullable=False),
        sa.Column("thanks", sa.JSON(), nullable=False),
        sa.Column("lapse_hours", number, nullable=False),
        sa.Column("is_on", sa.Boolean(), nullable=False),
        sa.Column("after_message", number),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "follow_ups",
        sa.Column("contact_id", number, sa.ForeignKey("contacts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("field", sa.Text(), sa.ForeignKey("fields.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("sequence_id", number, nullable=False),
        sa.Column("conversation_id", number, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", moment, nullable=False),
        sa.Column("due_at", moment),
        sa.Column("question_id", number, sa.ForeignKey("messages.id", ondelete="SET NULL"), index=True),
        sa.Column("answer_id", number, sa.ForeignKey("messages.id", ondelete="SET NULL"), index=True),
    )
    op.create_index("ix_follow_ups_results", "follow_ups", ["state", "sequence_id", "field"])
    is_due = sa.text("due_at IS NOT NULL")
    op.create_index(
        "ix_follow_ups_due", "follow_ups", ["due_at"], sqlite_where=is_due, postgresql_where=is_due
    )
