"""Values as the text of a cell."""

import re
from decimal import Decimal

import orjson

_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
# Text that already has apostrophes before a formula gains one more, so that taking one off is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def json_line(value: object) -> bytes:
    return orjson.dumps(value, default=_jsonable, option=_JSON_OPTIONS)


def _jsonable(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else str(value)


def as_text(value: object) -> str:
    """A value as one cell. Lists and objects become JSON."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | dict):
        return json_line(value).decode().rstrip("\n")
    return str(value)


def guarded(text: str) -> str:
    """Keeps a CSV cell from running as a formula in a spreadsheet. `unguarded` undoes it exactly."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
