"""A released line's stuck disputes come up, and its flattering gain goes."""

import lzma
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from services.operations.startup import open_database
from tests.releases.make import FOLDER


def test_two_votes_that_differ_become_a_dispute_and_a_gain_on_a_file_is_dropped():
    file = Path(os.environ["OLETALK_HOME"], "oletalk.db")
    file.write_bytes(lzma.decompress((FOLDER / "0.1.0.db.xz").read_bytes()))
    votes = [(1, "money"), (1, "place"), (2, "money"), (2, None)]
    with closing(sqlite3.connect(file)) as line, line:
        assert line.execute("SELECT gain FROM packs").fetchone()[0] > 0
        line.execute("UPDATE tasks SET state = 'open', label = NULL WHERE id IN (1, 2)")
        line.executemany("INSERT INTO labels (task_id, label, played, created_at) VALUES (?, ?, 1, 0)", votes)

    open_database(f"sqlite:///{file}").close()

    with closing(sqlite3.connect(file)) as line:
        assert line.execute("SELECT state FROM tasks WHERE id IN (1, 2)").fetchall() == [
            ("disputed",),
            ("open",),
        ]
        assert line.execute("SELECT gain FROM packs").fetchall() == [(0,)]
