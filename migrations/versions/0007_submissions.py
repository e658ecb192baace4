"""The forms that were sent lately."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "submissions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("answer", sa.Text()),
        sa.PrimaryKeyConstraint("digest", name="pk_submissions"),
    )
    op.create_index("ix_submissions_started_at", "submissions", ["started_at"])
