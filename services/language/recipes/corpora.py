"""The folder of public corpora that the starter pack learns from."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from services.language.errors import Refusal

Row = dict[str, Any]
WRITTEN = "model-written"  # the source of what comes with each variety


@dataclass(frozen=True)
class Corpora:
    folder: Path

    def rows(self, name: str) -> list[Row]:
        """The rows of a file named like `variety/train`."""
        path = self.folder / f"{name}.jsonl"
        if not path.is_file():
            raise Refusal(
                f"{path} is missing. docs/reference/starter-pack.md lists the files that are needed."
            )
        with path.open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]


def sources_of(rows: Iterable[Row]) -> list[str]:
    return sorted({row["source"] for row in rows if "source" in row})
