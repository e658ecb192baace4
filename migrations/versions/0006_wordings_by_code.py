"""Wordings that were imported under a variety's everyday name, and so were never offered."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_CODES = {
    "pidgin": "pcm",
    "naija": "pcm",
    "patois": "jam",
    "patwa": "jam",
    "trini": "trf",
    "kiswahili": "swa",
}


def upgrade() -> None:
    connection = op.get_bind()
    replies = sa.table("saved_replies", sa.column("id"), sa.column("wordings", sa.JSON()))
    own = connection.scalar(sa.text("SELECT value FROM preferences WHERE name = 'team_varieties'")) or ""
    codes = {name: code for name, code in _CODES.items() if f'"{name}"' not in own}
    for number, wordings in connection.execute(sa.select(replies)).all():
        if named := [name for name in wordings if name in codes]:
            for name in named:
                if codes[name] not in wordings:
                    wordings[codes[name]] = wordings.pop(name)
            connection.execute(replies.update().where(replies.c.id == number).values(wordings=wordings))
