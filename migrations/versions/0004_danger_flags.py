"""Why each message was flagged, and edited danger phrases kept as changes to the starter lists."""

import json
from importlib.resources import files

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
NEW_SIGNS = "=?~"  # before a phrase, they used to mean nothing


def upgrade() -> None:
    op.create_table(
        "danger_flags",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("raised_by", sa.Text()),
        sa.Column("kind", sa.Text()),
        sa.Column("words", sa.Text()),
        sa.Column("together", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("cleared", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("is_real", sa.Boolean()),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
    )
    op.execute(
        """INSERT INTO danger_flags (message_id, cleared)
           SELECT m.id, true FROM messages m JOIN conversations c ON c.id = m.conversation_id
           WHERE m.danger IS NOT NULL AND NOT c.urgent"""
    )
    if stored := op.get_bind().scalar(sa.text("SELECT value FROM preferences WHERE name = 'urgency'")):
        rename = sa.text(
            "UPDATE preferences SET name = 'danger_phrases', value = :value WHERE name = 'urgency'"
        )
        op.execute(rename.bindparams(value=json.dumps(_changes(json.loads(stored).get("edited", {})))))


def _changes(edited: dict[str, list[str]]) -> dict[str, dict[str, list[str]]]:
    """A starter phrase that the team removed stays removed in its new wording."""
    released = json.loads(files("migrations").joinpath("phrases_of_0_1_0.json").read_bytes())
    added, removed = {}, {}
    for variety, phrases in edited.items():
        starter = released["lists"].get(variety, [])
        added[variety] = [phrase.lstrip(f"{NEW_SIGNS} ") for phrase in phrases if phrase not in starter]
        removed[variety] = [released["reworded"].get(each, each) for each in starter if each not in phrases]
    return {"added": added, "removed": removed}
