"""Index Chinese and Japanese by character, and Arabic without its vowel marks."""

import regex
import sqlalchemy as sa
from alembic import op

from services.language.text.characters import normal_form

revision = "0011"
down_revision = "0010"

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")
ARABIC_MARKS = regex.compile("[\u0640\u064b-\u065f\u0670]")
IN_THOSE_SCRIPTS = "[\u0600-\u06ff\u2e80-\u9fff]"


def upgrade() -> None:
    connection = op.get_bind()
    holds = "GLOB '*' || :letter || '*'" if connection.dialect.name == "sqlite" else "~ :letter"
    affected = sa.text(f"SELECT rowid, words FROM search_index WHERE words {holds}")
    rewrite = sa.text("UPDATE search_index SET words = :words WHERE rowid = :id")
    for number, words in connection.execute(affected, {"letter": IN_THOSE_SCRIPTS}).all():
        unmarked = normal_form("NFC", ARABIC_MARKS.sub("", normal_form("NFD", words)))
        connection.execute(rewrite, {"id": number, "words": UNSPACED.sub(r" \g<0> ", unmarked)})
