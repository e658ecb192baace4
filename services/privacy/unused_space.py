"""Zeroing the unused middle of a SQLite file's pages, which keeps old copies of rows that were moved.

A page of a table or index has its header and cell pointers at the start, and its cells at the end. SQLite
never reads what lies between, and `secure_delete` does not clear it. See sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from services.language.errors import Refusal

_FILE_HEADER = struct.Struct(">16xH34xI")  # the page size, and a number that is 0 without auto-vacuum
_PAGE_HEADER = struct.Struct(">BxxHH")  # the kind of page, its number of cells, and where they begin
_HEADER_BYTES_BY_KIND = {2: 12, 5: 12, 10: 8, 13: 8}
# Any other page begins with a page's number, whose first byte is below every kind up to this many pages.
_MOST_PAGES = 2**25 - 1
_LARGEST_PAGE = 2**16  # too large for the two bytes that hold it


class DatabaseFile:
    """Closing it drops the locks of any SQLite connection that this process has to the same file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDWR)
        size, self._auto_vacuum = _FILE_HEADER.unpack(os.pread(self._descriptor, _FILE_HEADER.size, 0))
        self._page_size: int = _LARGEST_PAGE if size == 1 else size

    def pages_to_wipe(self) -> list[int]:
        """It needs no lock: old bytes never move, so a page that changes meanwhile still shows them."""
        return [page for page in range(self._page_count()) if self._dirty_span(page)]

    def wipe(self, pages: Iterable[int]) -> None:
        """Nothing else may write to the file meanwhile. Readers can go on, and a crash does no harm."""
        self._page_count()
        for page in pages:
            if span := self._dirty_span(page):
                os.pwrite(self._descriptor, bytes(len(span)), page * self._page_size + span.start)

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)

    def _page_count(self) -> int:
        """Refuses a file in which a page of some other sort could pass for a table's."""
        count = os.fstat(self._descriptor).st_size // self._page_size
        if self._auto_vacuum:
            raise Refusal("Deleted text cannot be cleared from a database that has auto_vacuum turned on.")
        if count > _MOST_PAGES:
            raise Refusal("Deleted text cannot be cleared from a database this large. Move to PostgreSQL.")
        return count

    def _dirty_span(self, page: int) -> range | None:
        content = os.pread(self._descriptor, self._page_size, page * self._page_size)
        kind, cells, first_cell = _PAGE_HEADER.unpack_from(content)
        if kind not in _HEADER_BYTES_BY_KIND:
            return None
        span = range(_HEADER_BYTES_BY_KIND[kind] + 2 * cells, first_cell or _LARGEST_PAGE)
        is_dirty = span.stop <= self._page_size and content[span.start : span.stop] != bytes(len(span))
        return span if is_dirty else None
