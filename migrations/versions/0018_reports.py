"""Reports, and their quotes."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "reports",
        sa.Column("id", number, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.Column("frozen_at", sa.DateTime(timezone=True)),
        sa.Column("figures", sa.JSON()),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "quotes",
        sa.Column("id", number, primary_key=True),
        sa.Column(
            "report_id", number, sa.ForeignKey("reports.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("message_id", number, sa.ForeignKey("messages.id", ondelete="CASCADE"), nullable=False),
        sa.Column("cleared_text", sa.Text(), nullable=False),
        sa.Column("wording", sa.Text(), nullable=False),
        sa.Column("translation", sa.Text(), nullable=False),
        sa.Column("heading", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.UniqueConstraint("message_id", "report_id"),
        sqlite_autoincrement=True,
    )
