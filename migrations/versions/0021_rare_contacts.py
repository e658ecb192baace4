"""Indexes of the few contacts who have opted out or withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    for name, column, condition in (
        ("ix_contacts_opted_out", "opted_out_at", sa.text("opted_out_at IS NOT NULL")),
        ("ix_contacts_withdrawn", "id", sa.text("withdrawn")),
    ):
        op.create_index(name, "contacts", [column], sqlite_where=condition, postgresql_where=condition)
