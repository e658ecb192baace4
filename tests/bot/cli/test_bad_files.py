"""Files that are far larger inside than out, read by the real command under a cap on its memory."""

import hashlib
import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from services.language.errors import Refusal
from services.language.pack import DamagedPack, Pack, Part
from tests.files import damaged, with_part, with_strings, workbook

# One process reads them all, and may take this much beyond what it has once a sound file is read.
ROOM_BYTES = 150 * 10**6
CAPPED = f"""
import resource, sys
from pathlib import Path
from tests.commands import printed
printed("import", "sound.xlsx", "--check")
if (status := Path("/proc/self/statm")).exists():
    cap = int(status.read_text().split()[0]) * resource.getpagesize() + {ROOM_BYTES}
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    print(printed("import", name, "--check").splitlines()[0])
"""
BOOK = workbook([["text"], ["sawa"]])
STRAY_ROW = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'
TOO_MUCH = "unpacks to too much"


def grown(part, before, more):
    return with_part(BOOK, part, lambda xml: xml.replace(before, more + before, 1))


def with_members(count):
    with zipfile.ZipFile(file := io.BytesIO(BOOK), "a") as archive:
        for number in range(count):
            archive.writestr(str(number), b"")
    return file.getvalue()


def test_each_is_refused_with_what_to_do_next():
    sheet = b'<sheet xmlns:r="%b" name="s" sheetId="9" r:id="rId2"/>' % (
        b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    )
    files = {
        "/dev/zero": (None, "a line of its own"),
        "cell.csv": (b'text,n\n"' + b"a" * 999_000 + b"\n" + b"a" * 9000 + b'",1', "never closed"),
        "quote.txt": (b'text\n"' + (b"a" * 900_000 + b"\n") * 3, "Bad rows: 3"),
        "columns.csv": (b"text" + b",a" * 400_000 + b"\na" * 100_000, "over 1,000 columns"),
        "nested.jsonl": (b'{"text": ' + b"[" * 400_000 + b"]" * 400_000 + b"}", "no row that can be"),
        "keys.jsonl": (json.dumps(dict.fromkeys(["text", *range(50_000)], "a")).encode(), "no row that can"),
        "cell.xlsx": (grown("sheet2", b"</t>", b"a" * 30_000_000), TOO_MUCH),
        "cells.xlsx": (grown("sheet2", b"</row>", b"<c/>" * 2_000_000), TOO_MUCH),
        "nested.xlsx": (grown("sheet2", b"</row>", b"<a>" * 10**6 + b"</a>" * 10**6), TOO_MUCH),
        "styles.xlsx": (grown("styles", b"</cellXfs>", b"<xf/>" * 1_500_000), TOO_MUCH),
        "strings.xlsx": (with_strings(BOOK, b"<si></si>" * 2_000_000), TOO_MUCH),
        "count.xlsx": (with_strings(BOOK, b"<si></si>", stated_count=10**9), "rows: 1"),
        "far.xlsx": (grown("sheet2", b"</row>", b'<c r="XFD1048576"><v>1</v></c>'), TOO_MUCH),
        "stray.xlsx": (grown("sheet2", b"</sheetData>", STRAY_ROW), "rows: 1"),
        "sheets.xlsx": (grown("workbook.xml", b"</sheets>", sheet * 600), TOO_MUCH),
        "members.xlsx": (with_members(10_001), TOO_MUCH),
        "size.xlsx": (
            with_part(BOOK, "sheet2", lambda xml: xml.replace(b"A1:A2", b"A1:XFD1048576")),
            "rows: 1",
        ),
    }
    Path("sound.xlsx").write_bytes(BOOK)
    for name, (content, _) in files.items():
        if content:
            Path(name).write_bytes(content)

    root = str(Path(__file__).parents[3])
    script = f"import sys; sys.path.insert(0, {root!r})\n{CAPPED}"
    done = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True, check=False)

    assert not done.stderr
    for (name, (_, advice)), line in zip(files.items(), done.stdout.splitlines(), strict=True):
        assert advice in line, name


def pack_of(part):
    manifest = {"format": 1, "parts": {"model": {"sha256": hashlib.sha256(part).hexdigest()}}}
    manifest["parts"]["model"] |= {"sources": [], "scores": {}}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("model.npz", part)
    return file.getvalue()


PART = Part({"weights": np.arange(12.0).reshape(3, 4)}, {"labels": ["a"]}).to_bytes()


@pytest.mark.parametrize("shape", [b"3, 10000000", b"3, 10000000000000", b"3, 1" + b"0" * 30, b"-3, 4"])
def test_a_pack_whose_array_claims_a_false_shape_is_refused(shape):
    def claim(array):
        return array.replace(b"(3, 4), }" + b" " * (len(shape) - 4), b"(%b), }" % shape)

    with pytest.raises(DamagedPack, match="Reinstall"):
        Pack.from_bytes(pack_of(with_part(PART, "weights", claim))).part("model")


def test_a_damaged_pack_gives_its_model_or_a_refusal():
    chance, whole, refused = random.Random(0), pack_of(PART), 0
    archives = [whole[:end] for end in range(0, len(whole), 40)]
    for _ in range(150):
        archives += [
            damaged(whole, chance),
            with_part(whole, "manifest", lambda content: damaged(content, chance)),
            pack_of(damaged(PART, chance)),
            pack_of(with_part(PART, "npy", lambda content: damaged(content, chance))),
        ]
    archives.append(with_part(whole, "manifest", lambda _: b"[" * 100_000))
    for archive in archives:
        try:
            assert "weights" in Pack.from_bytes(archive).part("model").arrays
        except Refusal:
            refused += 1
    assert len(archives) / 2 < refused < len(archives)
