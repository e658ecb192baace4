"""Training the starter pack from public corpora: one recipe per module, run in the order below."""

import fcntl
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from services.language.errors import Refusal
from services.language.pack import Pack
from services.language.recipes.corpora import Corpora

RECIPES = (
    "spelling",
    "meanings",
    "vectors",
    "glosses",
    "word_language",
    "variety",
    "sentiment",
    "danger",
    "names",
    "prediction",
    "lstm",
    "counselling",
    "diacritics",
)


def build_pack(corpora: Path, folder: Path, only: Collection[str], report: Callable[[str], None]) -> Pack:
    """Each recipe's `build(corpora, pack)` returns its parts, and may use those made before it."""
    if unknown := set(only) - set(RECIPES):
        raise Refusal(f"There is no part named {min(unknown)}. Choose from: {', '.join(RECIPES)}.")
    with _alone_in(folder):
        pack = Pack.from_folder(folder) if (folder / "manifest.json").exists() else Pack.starter()
        for name in (recipe for recipe in RECIPES if not only or recipe in only):
            report(name)
            pack = pack.with_parts(import_module(f"{__name__}.{name}").build(Corpora(corpora), pack))
            pack.save(folder)
    return pack


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(
                f"Another build is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        yield
    finally:
        os.close(descriptor)
