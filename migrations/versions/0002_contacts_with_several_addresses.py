"""A contact has several addresses, an opt-out can be in doubt, and a withdrawal waits to be confirmed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.execute("CREATE TABLE first_addresses AS SELECT contact_id, address FROM addresses")
    op.drop_table("addresses")
    op.create_table(
        "addresses",
        sa.Column("id", NUMBER, primary_key=True),
        sa.Column("contact_id", NUMBER, sa.ForeignKey("contacts.id", ondelete="CASCADE"), nullable=False),
        sa.Column("address", sa.Text(), nullable=False, unique=True),
    )
    op.execute(
        "INSERT INTO addresses (contact_id, address) SELECT * FROM first_addresses ORDER BY contact_id"
    )
    op.drop_table("first_addresses")
    op.create_index("ix_addresses_contact_id", "addresses", ["contact_id"])

    op.add_column("conversations", sa.Column("address_id", NUMBER))
    op.execute(
        """UPDATE conversations
           SET address_id = (SELECT a.id FROM addresses a WHERE a.contact_id = conversations.contact_id)"""
    )
    op.add_column("contacts", _flag("opt_out_in_doubt"))
    op.add_column("contacts", sa.Column("withdrawal_asked_at", MOMENT))
    op.add_column("replies", _flag("despite_doubt"))


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False)
