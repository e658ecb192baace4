"""Messages grouped by meaning."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "groupings",
        sa.Column("id", number, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("episode", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), sa.ForeignKey("questions.key", ondelete="SET NULL")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "theme_groups",
        sa.Column("id", number, primary_key=True),
        sa.Column(
            "grouping_id",
            number,
            sa.ForeignKey("groupings.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("number", number, nullable=False),
        sa.Column("members", sa.JSON(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("kept", sa.Boolean(), nullable=False),
        sa.Column("parts", number),
        sqlite_autoincrement=True,
    )
