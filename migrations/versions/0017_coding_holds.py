"""Which messages are on a coder's screen."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "coding_holds",
        sa.Column("message_id", number, sa.ForeignKey("messages.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "question", sa.Text(), sa.ForeignKey("questions.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("user_id", number, sa.ForeignKey("users.id"), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
    )
