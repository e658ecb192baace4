"""A question may allow several answers and belong to episodes, and its codes have a history."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("questions", _flag("several"))
    op.add_column("questions", sa.Column("episodes", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("questions", sa.Column("former_codes", sa.JSON(), server_default="{}", nullable=False))
    with op.batch_alter_table("labels", table_kwargs={"sqlite_autoincrement": True}) as labels:
        labels.add_column(_flag("blind"))
        labels.drop_constraint("uq_labels_task_id_user_id_played")
        labels.create_unique_constraint(
            "uq_labels_task_id_user_id_played_blind", ["task_id", "user_id", "played", "blind"]
        )
    op.create_table(
        "code_changes",
        sa.Column("id", NUMBER, primary_key=True),
        sa.Column("question", sa.Text(), sa.ForeignKey("questions.key", ondelete="CASCADE"), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_id", NUMBER, sa.ForeignKey("users.id")),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("successor", sa.Text()),
        sa.Column("messages", NUMBER, nullable=False),
        sa.Column("waiting_to", NUMBER, nullable=False),
        sqlite_autoincrement=True,
    )


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
