import io
import random
import re
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.errors import Refusal
from services.tables import WRITERS, read_rows, unified
from tests.files import damaged, with_part, with_strings, workbook

WANTED = [("Niaje, poa", "good"), ("Ẹ káàárọ̀", "bad")]


def saved(content, name="file.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content, name="file.csv", **options):
    return [
        (row["text"], row["label"]) for row in read_rows(saved(content, name), ["text"], ["label"], **options)
    ]


AS_PEOPLE_SAVE_THEM = {
    "commas": 'text,label\n"Niaje, poa",good\nẸ káàárọ̀,bad',
    "a European Excel": "\ufefftext;label\r\nNiaje, poa;good\r\nẸ káàárọ̀;bad\r\n;\r\n",
    "tabs and old Mac line ends": "text\tlabel\rNiaje, poa\tgood\rẸ káàárọ̀\tbad\r",
    "a title and empty rows": 'Report, May\n\n,,\n Label , TEXT \n\ngood,"Niaje, poa"\n,\nbad,Ẹ káàárọ̀\n',
    "a separator hint": "sep=|\ntext|label\nNiaje, poa|good\nẸ káàárọ̀|bad\n",
    "typed by hand": 'text, label\n"Niaje, poa", good\nẸ káàárọ̀, bad\n',
    "two files joined": "text;label\nNiaje, poa;good\ntext;label\nẸ káàárọ̀;bad\n",
    "JSON Lines": '\ufeff{"Text": "Niaje, poa", "label": "good"}\n\n'
    '{"label": "bad", "text": "Ẹ káàárọ̀", "n": [1]}\n',
    "a workbook": workbook(
        [["Notes"]],
        [["Title"], [], [None, "TEXT", "label"], [None, *WANTED[0]]],
        [["label", "text"], WANTED[1][::-1]],
        hidden=[[["text"], ["old"]]],
    ),
}


@pytest.mark.parametrize("kind", AS_PEOPLE_SAVE_THEM)
@pytest.mark.parametrize("name", ["file.csv", "no suffix"])
def test_a_file_is_read_as_people_save_it(kind, name):
    assert read(AS_PEOPLE_SAVE_THEM[kind], name) == WANTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_even_a_short_file_is_read_in_the_encoding_that_excel_or_notepad_gave_it(encoding):
    for text in ("é", "it’s €5", "£20", "não há água", "dlo a pa bò isit", "ÉÉ", "sawa"):
        assert read(f"text\tlabel\r\n{text}\t\r\n".encode(encoding), "file.txt") == [(text, "")]


@pytest.mark.parametrize("above", ["sawa", "poa sana " * 20 + "\x1b", '<meta charset="windows-1252">'])
def test_utf_8_is_never_misread_wherever_the_head_of_the_file_ends(monkeypatch, above):
    for size in range(len(above) + 4, len(above) + 24):
        monkeypatch.setattr("services.tables.reader._HEAD_BYTES", size)
        assert read(f"text\n{above}\nsawa é ẹ😀\n") == [(above, ""), ("sawa é ẹ😀", "")]


@pytest.mark.parametrize("separator", "\t,;")
def test_a_table_with_no_text_column_is_never_taken_for_plain_lines(separator):
    table = "Name,Ujumbe\nAmina,sawa\nJuma,poa\n".replace(",", separator)

    with pytest.raises(Refusal, match="Columns found: 'Name', 'Ujumbe'"):
        read(table, "file.txt")


def test_plain_lines_stay_whole_even_when_one_looks_like_a_header():
    lines = ["call, text, or write", '"half a quote', "a;b", "text"]

    assert [text for text, _ in read("\n".join(lines), "file.txt")] == lines
    assert [text for text, _ in read("a \n\nb", "file.txt", keep_blank_lines=True)] == ["a ", "", "b"]
    assert [text for text, _ in read("text\nsawa, poa\n")] == ["sawa, poa"]


def test_a_stray_quote_costs_one_row_and_is_reported_by_number():
    bad = []

    found = read('text,label\n"one\ntwo",a\n"open,b\nnext,c\nx,y,z\nlast,d\n', on_bad_row=bad.append)

    assert found == [("one\ntwo", "a"), ("next", "c"), ("last", "d")]
    assert [row.number for row in bad] == [3, 5]


def test_a_workbooks_numbers_and_dates_become_what_they_show():
    cells = [["text", "label"], [254712345678.0, datetime(2024, 1, 25)], [1.5, datetime(2024, 1, 25, 14, 30)]]  # noqa: DTZ001

    assert read(workbook(cells)) == [("254712345678", "2024-01-25"), ("1.5", "2024-01-25 14:30:00")]
    assert read(workbook([["text", "label"], ["#N/A", True]])) == [("#N/A", "True")]
    from_1904 = with_part(
        workbook(cells),
        "workbook.xml",
        lambda xml: xml.replace(b"<workbookPr ", b'<workbookPr date1904="1" '),
    )
    assert read(from_1904)[0] == ("254712345678", "2028-01-26")


def test_a_workbook_as_excel_saves_it_has_a_table_of_strings_and_may_have_many_empty_rows():
    cells = b'<c t="s"><v>0</v></c><c t="s"><v>1</v></c>'
    empty = b"".join(b'<row r="%d" s="1" customFormat="1"/>' % n for n in range(3, 160_000))
    book = with_part(
        workbook([["text", "label"]]),
        "sheet2",
        lambda xml: xml.replace(b"</sheetData>", b"<row>%b</row>%b</sheetData>" % (cells, empty)),
    )

    strings = b'<si><r><t xml:space="preserve">Niaje, </t></r><r><t>poa</t></r></si><si><t>good</t></si>'
    assert read(with_strings(book, strings)) == WANTED[:1]


@pytest.mark.parametrize("slice_bytes", [7, 300, 10**6])
@pytest.mark.parametrize("unstated", [rb"^", rb' r="[A-Z]+\d+"', rb' r="\w+"'])
def test_a_sheet_reads_the_same_wherever_it_is_sliced(monkeypatch, slice_bytes, unstated):
    monkeypatch.setattr("services.tables.workbook_reader._SLICE_BYTES", slice_bytes)
    texts = [f"{n} <row> arrow uniqueCount" for n in range(60)]
    book = workbook([["label", "text"], *(["x", text] for text in texts)])
    book = with_part(book, "sheet2", lambda xml: re.sub(unstated, b"", xml))

    assert [(row.number, row["text"]) for row in read_rows(saved(book), ["text"])] == [*enumerate(texts, 2)]


def test_a_chosen_column_comes_before_any_usual_name():
    options = {"aliases": {"label": ["tag", "class"]}}

    assert read("text,class\na,b\n", **options) == [("a", "b")]
    assert read("text,class,label\na,b,c\n", **options) == [("a", "c")]
    assert read("text,class\na,b\n", columns={"text": "class"}, **options) == [("b", "")]


def test_labels_that_were_typed_differently_become_one():
    assert unified(["HEALTH", "health", "health", " health. ", "ｈｅａｌｔｈ", "C#", "C"]) == [
        "health"
    ] * 5 + ["C#", "C"]


SMALL = workbook([["text"], ["sawa"]])
ENTITIES = b'<!DOCTYPE w [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'
REFUSED = {
    "is not text": bytes(range(256)),
    "XML or JSON of a kind": '{\n "rows": [\n  {"text": "a"}\n ]\n}',
    "is a web page": "<!DOCTYPE html><p>text</p>",
    "more than one column named": "text,Text\na,b\n",
    "Columns found: 'body', 'label'": "body,label\na,b\n",
    "over 100,000 characters": "text\n" + "a" * 100_001,
    "line 2: it is over 1,000,000": "text\n" + "a" * 3_000_000,
    "never closed": 'text,label\n"' + "a\n" * 3000,
    "not valid JSON": '{"text": "a", "x": ' + "[" * 100_000 + "]" * 100_000 + "}",
    "a list or an object": '{"text": ["a"]}',
    "one JSON list": '[\n  {"text": "a"}\n]',
    "old .xls workbook": b"\xd0\xcf\x11\xe0 and so on",
    "is damaged": SMALL[:-200],
    "not an .xlsx workbook": with_part(SMALL, "sheet2", lambda xml: ENTITIES + xml.replace(b"sawa", b"&b;")),
    "unpacks to too much": with_part(
        SMALL, "sheet2", lambda xml: xml.replace(b"<row", b" " * 10**7 + b"<row")
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(Refusal, match=cause):
        read(REFUSED[cause])


def test_a_missing_file_and_a_folder_are_refused():
    for path in ("absent.csv", "."):
        with pytest.raises(Refusal, match="Check the path"):
            list(read_rows(path, ["text"]))


def test_a_damaged_file_gives_rows_or_a_refusal_and_never_a_crash():
    chance = random.Random(0)
    damage = partial(damaged, chance=chance)
    *texts, book = AS_PEOPLE_SAVE_THEM.values()
    files = [damage(chance.choice(texts)) for _ in range(2000)] + [damage(book) for _ in range(30)]
    files += [with_part(book, chance.choice(["sheet3", "workbook.xml", "styles"]), damage) for _ in range(60)]
    refused = 0
    for content in files:
        try:
            found = read(content, chance.choice(["file.csv", "file.txt"]), on_bad_row=lambda row: None)
            assert all(type(cell) is str for row in found for cell in row)
        except Refusal:
            refused += 1
    assert 0 < refused < len(files)


@pytest.mark.parametrize("format", WRITERS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.lists(
            st.characters(codec="utf-8") | st.sampled_from([*"'=+-@\t\r\n\", ;", "_x000D_", ' r="ZZZZZ9"'])
        ).map("".join),
        max_size=8,
    )
)
def test_whatever_is_written_is_read_back_the_same(format, texts):
    WRITERS[format](file := io.BytesIO(), ["text", "label"], [(text, "x") for text in texts])

    assert read(file.getvalue(), f"file.{format}") == [(text, "x") for text in texts]


@pytest.mark.parametrize(("limit", "value"), [("SHEET_ROWS", 251), ("_SHEET_BYTES", 60_000)])
def test_a_workbook_keeps_its_types_and_goes_on_to_another_sheet_when_one_is_full(monkeypatch, limit, value):
    monkeypatch.setattr(f"services.tables.workbook_writer.{limit}", value)
    at = datetime(2024, 1, 25, 14, 30, 5, tzinfo=UTC)
    header = ("n", "text", "at", "flag", "nothing")

    WRITERS["xlsx"](file := io.BytesIO(), header, [(n, "<007>", at, True, None) for n in range(500)])

    first, second = (list(sheet.values) for sheet in openpyxl.load_workbook(file))
    assert first[0] == second[0] == header
    assert first[1:] + second[1:] == [(n, "<007>", at.replace(tzinfo=None), True, None) for n in range(500)]
