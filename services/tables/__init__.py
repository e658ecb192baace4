"""Files of rows, in and out: the one reader and the one writer that every command uses."""

from services.tables.dates import DateOrder, date_order, parse_date
from services.tables.labels import unified
from services.tables.reader import read_rows
from services.tables.rows import BadRow, Row
from services.tables.writer import WRITERS, write_csv, write_jsonl

__all__ = [
    "WRITERS",
    "BadRow",
    "DateOrder",
    "Row",
    "date_order",
    "parse_date",
    "read_rows",
    "unified",
    "write_csv",
    "write_jsonl",
]
