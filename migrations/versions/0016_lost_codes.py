"""The messages that a merged or removed code had are kept, so that it can be brought back."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "lost_codes",
        sa.Column(
            "change_id", NUMBER, sa.ForeignKey("code_changes.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("task_id", NUMBER, sa.ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("had_successor", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_lost_codes_task_id", "lost_codes", ["task_id"])
