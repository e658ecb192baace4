"""Structured logs that hold no message text, address or secret."""

import json
import logging
import traceback
from datetime import UTC, datetime
from pathlib import Path

from services.language.errors import Refusal

_STANDARD_FIELDS = {*logging.makeLogRecord({}).__dict__, "message"}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        # Other libraries quote URLs, tokens and request bodies, so only where they spoke from is kept.
        if record.name.startswith(("bot.", "services.", "__main__")):
            entry["event"] = record.msg
            entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS}
        else:
            entry["event"] = f"{record.name}.{record.funcName}"
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = described(error)
            frames = traceback.extract_tb(error.__traceback__)
            entry["trace"] = [f"{'/'.join(Path(f.filename).parts[-2:])}:{f.lineno}" for f in frames[-8:]]
        return json.dumps(entry, default=str)


def described(error: BaseException) -> str:
    """An error's kind and code. Its text may quote a message or a token, unless it is one of our own."""
    if isinstance(error, Refusal):
        return str(error)
    cause = getattr(error, "orig", None) or error
    codes = (getattr(cause, name, None) for name in ("sqlite_errorname", "sqlstate", "errno", "status"))
    return " ".join([type(cause).__name__, *(str(code) for code in codes if code)])


def set_up_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for ours in ("bot", "services"):
        logging.getLogger(ours).setLevel(level.upper())
