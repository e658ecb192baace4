"""Names are hidden after intake. Every stored message joins the queue for that, by the column's default."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "messages",
        sa.Column("masking", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), server_default="0"),
    )
    op.add_column("messages", sa.Column("with_names", sa.Text()))
    op.add_column("messages", sa.Column("masked_provider_id", sa.Text()))
    waiting = sa.text("masking IS NOT NULL")
    op.create_index(
        "ix_messages_masking", "messages", ["masking", "id"], sqlite_where=waiting, postgresql_where=waiting
    )
    op.execute(
        """INSERT INTO preferences (name, value)
           SELECT 'remasking', CASE WHEN EXISTS (SELECT 1 FROM messages)
                                    THEN '{"under_way": true}' ELSE '{}' END"""
    )
    # These may list names. They are made again once history is masked.
    op.execute("DELETE FROM preferences WHERE name = 'word_survey'")
    op.execute("DELETE FROM listed_words")
    op.execute("DELETE FROM listed_loans")
    op.execute("UPDATE fact_blocks SET analysed = false")
