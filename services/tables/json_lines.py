"""JSON Lines: one object a line."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import orjson

from services.tables.rows import MAX_COLUMNS, MAX_FIELD_CHARACTERS, FieldRequest, Heading, Row

_SHAPE = 'Each line must be one JSON object, like {"text": "hello"}.'


def json_rows(lines: Iterable[str], request: FieldRequest) -> Iterator[Row]:
    @lru_cache(maxsize=16)
    def sorted_out(keys: tuple[str, ...]) -> Heading:
        """Nothing is read if a required key is absent."""
        found = {field: keys[position] for field, position in request.positions(keys).items()}
        return Heading(columns=keys, read={} if request.absent_from(keys) else found)

    empty = dict.fromkeys(request.names, "")
    for number, line in enumerate(lines, 1):
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            if not line.isspace():
                request.reject(number, f"it is not valid JSON ({error.msg}). {_SHAPE}")
            continue
        if type(record) is not dict:
            request.reject(number, f"it is not an object. {_SHAPE}")
            continue
        if len(record) > MAX_COLUMNS:
            request.reject(number, f"it has over {MAX_COLUMNS:,} keys. Keep only those that are needed.")
            continue
        heading = sorted_out(tuple(record))
        if not heading.read:
            request.reject(
                number, str(request.missing_column([list(record)])).removeprefix(f"{request.source}: ")
            )
            continue
        fields = empty.copy()
        for field, key in heading.read.items():
            value = record[key]
            if type(value) is str:
                fields[field] = value
            elif isinstance(value, list | dict) and (field == request.required[0] or not _is_flat(value)):
                request.reject(number, f"its {key!r} is a list or an object. Give it as text.")
                break
            elif value is not None:
                fields[field] = orjson.dumps(value).decode()
        else:
            if len(line) <= MAX_FIELD_CHARACTERS or request.fits(number, fields):
                yield Row(number, fields, heading)


def _is_flat(value: object) -> bool:
    """A list of strings, such as tags. It is read as the JSON that a CSV cell would hold."""
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
