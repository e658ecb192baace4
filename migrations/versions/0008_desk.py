"""Follow-up dates, each moderator's own settings, and one tag whatever its capitals."""

import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "reminders",
        sa.Column(
            "conversation_id", NUMBER, sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("returned_at", sa.DateTime(timezone=True)),
    )
    op.create_index("ix_reminders_due", "reminders", ["returned_at", "day"])
    op.create_table(
        "desk_settings",
        sa.Column("user_id", NUMBER, sa.ForeignKey("users.id"), primary_key=True),
        sa.Column("varieties", sa.JSON(), nullable=False),
        sa.Column("sound", sa.Boolean(), nullable=False),
        sa.Column("notification", sa.Boolean(), nullable=False),
    )
    op.add_column("tags", sa.Column("key", sa.Text(), nullable=False, server_default=""))
    _merge_tags()
    op.create_index("ix_tags_key", "tags", ["key", "conversation_id"])
    op.execute("DELETE FROM fact_blocks")  # they are packed again, with no answers for empty texts


def _merge_tags() -> None:
    """The commonest spelling stays."""
    run = op.get_bind().execute
    names = run(sa.text("SELECT name FROM tags GROUP BY name ORDER BY count(*) DESC, name")).scalars().all()
    drop_repeats = sa.text(
        """DELETE FROM tags WHERE name = :name
           AND conversation_id IN (SELECT conversation_id FROM tags WHERE name = :kept)"""
    )
    rename = sa.text("UPDATE tags SET name = :kept, key = :key WHERE name = :name")
    kept: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold()  # noqa: TID251 (a tag is short)
        values = {"name": name, "key": key, "kept": kept.setdefault(key, name)}
        if name != kept[key]:
            run(drop_repeats, values)
        run(rename, values)
