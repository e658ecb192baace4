"""The full-text index: an FTS5 table on SQLite, and a table with a GIN index on PostgreSQL.

The migration creates it. `rowid` is the message's id; `words` is what `services.search` makes of its text.
PostgreSQL also keeps their `vector`, or a phrase search would parse every candidate again.
"""

from sqlalchemy import Text, column, table

from models.base import Number

search_index = table("search_index", column("rowid", Number), column("words", Text), column("vector"))
