"""Telling when a disk is full, whichever library found it out, and saying so in the same words."""

import errno
import shutil
from pathlib import Path

from services.core.errors import Unavailable

LEAST_FREE_BYTES = 8 * 2**20  # SQLite's log grows to 4 MB between checkpoints

_CODES = {
    "errno": (errno.ENOSPC, errno.EDQUOT),
    "sqlite_errorname": ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"),  # the second is met on opening the file
    "sqlstate": ("53100",),
}


class DiskFull(Unavailable):
    def __init__(self, folder: Path | None = None) -> None:
        disk = f"The disk that holds {folder}" if folder else "The disk"
        super().__init__(f"{disk} is full. Free some space, then try again.")


def is_disk_full(error: BaseException | None) -> bool:
    """Whether that caused this error, or one that was being handled when this was raised."""
    while error:
        if isinstance(error, DiskFull) or any(getattr(error, name, None) in _CODES[name] for name in _CODES):
            return True
        error = error.__cause__ or error.__context__
    return False


def check_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        raise DiskFull(folder)
