"""A zip file: a workbook, or a chat that a phone has packed with its pictures."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO

from services.language.errors import Refusal

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_INFLATION = 60
"""Real workbooks inflate 5 to 30 times."""
MAX_HELD_BYTES = 10_000_000
_CHAT_NAME = re.compile(r"^_chat\.txt|^result\.json|whatsapp")
_TEXT_SUFFIXES = (".txt", ".json", ".xml", ".csv")


@contextmanager
def seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        if not file.seekable():
            shutil.copyfileobj(file, copy)
        yield file if file.seekable() else copy


@contextmanager
def packed_text(file: IO[bytes], source: str) -> Iterator[IO[bytes] | None]:
    """The one file of text in it, or None if it is a workbook."""
    try:
        with zipfile.ZipFile(file) as archive:
            if "_rels/.rels" in archive.NameToInfo:
                yield None
            else:
                with archive.open(_the_text(archive, source)) as text:
                    yield text
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise Refusal(f"{source} is damaged, or has a password. Save or export it again.") from error


def _the_text(archive: zipfile.ZipFile, source: str) -> zipfile.ZipInfo:
    names = {part: PurePath(part.filename).name.lower() for part in archive.filelist}
    texts = [part for part, name in names.items() if name.endswith(_TEXT_SUFFIXES) and name[0] != "."]
    chats = [part for part in texts if _CHAT_NAME.search(names[part])]
    if len(found := chats or texts) != 1:
        raise Refusal(f"{source} is not an .xlsx workbook, or one chat. Unpack it, and choose a file.")
    if found[0].file_size > MAX_INFLATION * found[0].compress_size + MAX_HELD_BYTES:
        raise Refusal(f"{source} unpacks to too much. Unpack it, and choose the file inside.")
    return found[0]
