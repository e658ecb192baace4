"""Everything written for one variety is in the folder named for it. `und` holds text in other languages."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

CODES = ("eng", "trf", "jam", "gyn", "hat", "pcm", "yor", "hau", "ibo", "swa", "sheng", "hinglish")
"""In the order of menus, and of the variety model's labels."""


def written_files(name: str) -> dict[str, Path]:
    """Each variety's file of this name, if it has one."""
    return {path.parent.name: path for path in sorted(Path(__file__).parent.glob(f"*/{name}"))}


def written(name: str, order: Sequence[str] = CODES) -> dict[str, dict[str, Any]]:
    """What those files hold. Varieties that `order` leaves out come last."""
    files = written_files(name)
    codes = dict.fromkeys([*order, *files])
    return {code: tomllib.loads(files[code].read_text("utf-8")) for code in codes if code in files}
