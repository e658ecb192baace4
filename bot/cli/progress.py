"""Showing how far a command has got."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Self, TypeVar

Item = TypeVar("Item")
_PROGRESS_SECONDS = 0.5
_LOG_PROGRESS_SECONDS = 5


class ProgressLine:
    """How far a job has got, on standard error. A quick job shows nothing."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._interval = _PROGRESS_SECONDS if self._on_terminal else _LOG_PROGRESS_SECONDS
        self._due = time.monotonic() + self._interval

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def show(self, text: str) -> None:
        if self.is_due():
            self._due = time.monotonic() + self._interval
            self.clear()
            print(f"{text}…", end="\r" if self._on_terminal else "\n", file=sys.stderr, flush=True)

    def tell(self, text: str) -> None:
        """A line that stays."""
        from services.tables.writer import visible

        self.clear()
        print(visible(text), file=sys.stderr)

    def clear(self) -> None:
        if self._on_terminal:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def progress(items: Iterable[Item], noun: str = "rows", total: int | None = None) -> Iterator[Item]:
    """Passes items through, counting them."""
    out_of = f" of {total:,}" if total else ""
    with ProgressLine() as line:
        for count, item in enumerate(items, 1):
            yield item
            if line.is_due():
                line.show(f"{count:,}{out_of} {noun}")
