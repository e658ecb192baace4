"""Making files, sound and damaged."""

import io
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS

_SLIPS = [
    *(bytes([byte]) for byte in b'",;\t|\r\n\0{}[]\\<>/:9 .-e#'),
    b"text",
    b"\xff",
    b"\\ud800",
    b"\xef\xbb\xbf",
    b"",
]


def damaged(content, chance):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(chance.randint(1, 5)):
        at = chance.randrange(len(content) + 1)
        content[at : at + chance.choice([0, 0, 1, 8])] = chance.choice(_SLIPS)
    return bytes(content)


def workbook(*sheets, hidden=()):
    book = openpyxl.Workbook()
    for rows in (*sheets, *hidden):
        sheet = book.create_sheet()
        sheet.sheet_state = "hidden" if rows in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_part(content, name, change):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if name in part else old.read(part))
    return file.getvalue()


def with_strings(content, strings, stated_count=0):
    """Excel keeps text in a table of its own, which openpyxl does not write."""
    link = f'<Relationship Id="w" Type="{REL_NS}/sharedStrings" Target="words.xml"/></Relationships>'.encode()
    file = io.BytesIO(
        with_part(content, "workbook.xml.rels", lambda xml: xml.replace(b"</Relationships>", link))
    )
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
        table = b'<sst xmlns="%b" uniqueCount="%d">%b</sst>' % (SHEET_MAIN_NS.encode(), stated_count, strings)
        archive.writestr("xl/words.xml", table)
    return file.getvalue()


def spoil(file, table="messages"):
    """Overwrite the page at which a table of a SQLite file begins, as a failing disk might."""
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,))
    with file.open("r+b") as raw:
        raw.seek(4096 * (page - 1))
        raw.write(b"\xff" * 4096)
