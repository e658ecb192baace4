import lzma
import os
from pathlib import Path

from tests.commands import oletalk
from tests.releases.make import FOLDER, TOPICS


def test_rows_that_the_first_release_imported_are_known_again_and_can_be_undone():
    Path(os.environ["OLETALK_HOME"]).mkdir(exist_ok=True)
    Path(os.environ["OLETALK_HOME"], "oletalk.db").write_bytes(
        lzma.decompress((FOLDER / "0.1.0.db.xz").read_bytes())
    )
    rows = [f'"{text.format(n)}",0700000001' for text in TOPICS.values() for n in range(30)]

    outcome = oletalk("import - --no-analyse", typed="\n".join(["text,from", *rows])).stdout

    assert "Added: 0. Already known: 60. Labels: 0. Bad rows: 0. Corrected: 60." in outcome
    oletalk("imports undo 2")
    assert "removed: 60 of 60" in oletalk("imports undo 1").stdout
