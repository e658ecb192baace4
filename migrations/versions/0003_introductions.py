"""Who has been told that their texts are studied."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "contacts", sa.Column("introduced", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    # A line that is already running has told its people in its own way. A new one has no identity yet.
    op.execute(
        """INSERT INTO preferences (name, value)
           SELECT 'introduction', '{"on": false}' FROM preferences WHERE name = 'identity'"""
    )
