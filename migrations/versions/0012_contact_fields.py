"""Contacts' fields, with age, gender and place built in."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    fields = op.create_table(
        "fields",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("position", NUMBER, nullable=False),
    )
    choices = op.create_table(
        "field_choices",
        sa.Column("field", sa.Text(), sa.ForeignKey("fields.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("other_names", sa.JSON(), nullable=False),
        sa.Column("position", NUMBER, nullable=False),
    )
    op.create_table(
        "field_values",
        sa.Column("contact_id", NUMBER, sa.ForeignKey("contacts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("field", sa.Text(), sa.ForeignKey("fields.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("born", NUMBER),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("given_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_id", NUMBER, sa.ForeignKey("users.id")),
        sa.Column("disclosed", sa.Text()),
        sa.Column("judged", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_field_values_holders", "field_values", ["field", "value", "contact_id", "born"])
    unjudged = sa.text("NOT judged")
    op.create_index(
        "ix_field_values_unjudged",
        "field_values",
        ["field"],
        sqlite_where=unjudged,
        postgresql_where=unjudged,
    )
    op.bulk_insert(
        fields,
        [
            {"key": key, "name": key.title(), "kind": key, "position": position}
            for position, key in enumerate(["age", "gender", "place"])
        ],
    )
    op.bulk_insert(
        choices,
        [
            {"field": "gender", "name": name, "other_names": [], "position": position}
            for position, name in enumerate(["female", "male", "other"])
        ],
    )
