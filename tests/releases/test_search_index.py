import lzma
import sqlite3
from contextlib import closing

from services import search
from services.operations.startup import open_database
from tests.releases.make import FOLDER


def test_chinese_and_arabic_that_the_release_indexed_are_found(tmp_path):
    file = tmp_path / "line.db"
    file.write_bytes(lzma.decompress((FOLDER / "0.1.0.db.xz").read_bytes()))
    with closing(sqlite3.connect(file)) as line, line:
        [number] = line.execute("SELECT min(rowid) FROM search_index").fetchone()
        line.execute("UPDATE search_index SET words = '我想去医院 مُسْتَشْفَى' WHERE rowid = ?", [number])

    with closing(open_database(f"sqlite:///{file}")) as database, database.reading() as session:
        assert session.scalars(search.ids_found(session, "医院 مستشفى", lambda word: set())).all() == [number]
