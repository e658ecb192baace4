"""Made-up messages, in each product's layout."""

import csv
import io
import json
import random
import zipfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest

from services.language.errors import Refusal
from services.tables import parse_date, read_rows
from services.tables.log_columns import ALIASES, OPTIONAL_FIELDS
from tests import exports
from tests.commands import answers
from tests.exports import KOBO, SMS_BACKUP, TELEGRAM, TWILIO, WHATSAPP, telegram_chat
from tests.files import damaged, workbook


def read(content, *fields, name="export", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    rows = read_rows(name, ["text"], OPTIONAL_FIELDS, aliases=ALIASES, **options)
    return [tuple(row[field] for field in fields or row.fields) for row in rows]


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


STAMPS = [
    "25/03/2024, 19:03 - ", "3/25/24, 7:03\u202fPM - ", "25.03.24, 19:03 - ", "25/3/24, 7:03\xa0p.\xa0m. - ",
    "25/03/2024 19:03 - ", "25/03/24 19.03 - ", "25-03-2024 19:03 - ", "2024/3/25 下午7:03 - ",
    "25/03/2024, 7:03 usiku - ", "25/03/2024 7:03 da noite - ", "\u200f٢٥\u200f/٣\u200f/٢٠٢٤، ٧:٠٣ م - ",
    "[25/03/2024, 19:03:00] ", "[3/25/24, 7:03:00\u202fPM] ", "[25.3.2024 klo 19.03.00] ",
    "[2024-03-25, 19:03:00] ", "[25/03/2024 19:03:00] ", "[2024. 3. 25. 오후 7:03:00] ",
]  # fmt: skip


@pytest.mark.parametrize("stamp", STAMPS)
def test_a_chat_is_read_in_each_phones_style(stamp):
    [(date, *rest)] = read(f"{stamp}Neema: saa: 7\n\nsawa\n", "date", "from", "text")

    assert parse_date(date) == datetime(2024, 3, 25, 19, 3, tzinfo=UTC)
    assert rest == ["Neema", "saa: 7\n\nsawa"]


def test_androids_notices_are_left_out_and_its_attachments_are_marked():
    assert read(WHATSAPP, "from", "direction", "kind", "text") == [
        ("Neema", "in", "text", "Dawa zimeisha\n[1/1/24, 09:00:00] Juma: nenda kliniki"),
        ("Neema", "out", "text", "Njoo kesho"),
        ("Neema", "in", "media", ""),
        ("Neema", "in", "media", "hii hapa"),
        ("Neema", "in", "location", ""),
    ]


def test_an_iphones_zip_is_read_and_its_first_notice_names_the_person():
    chat = (
        "[25/03/2024, 19:00:00] Neema: \u200eLes messages et les appels sont chiffrés de bout en bout.\r\n"
        "[25/03/2024, 19:01:00] Desk: Karibu\r\n"
        "\u200e[25/03/2024, 19:02:00] Neema: \u200eimage absente\r\n"
        "\u200e[25/03/2024, 19:03:00] Neema: ona \u200e<attached: 00000003-PHOTO.jpg>\r\n"
        "[25/03/2024, 19:04:00] Neema: asante \u200e<This message was edited>\r\n"
    )

    assert read(zipped(**{"_chat.txt": chat, "notes.txt": "x"}), "direction", "kind", "text") == [
        ("out", "text", "Karibu"), ("in", "media", ""), ("in", "media", "ona"), ("in", "text", "asante"),
    ]  # fmt: skip


def test_staff_are_known_by_the_files_name_or_a_number_or_are_named():
    chat = "25/03/2024, 19:01 - Desk: Karibu\n25/03/2024, 19:02 - Neema: Asante\n"
    group = chat + "25/03/2024, 19:03 - Juma: Na mimi\n25/03/2024, 19:04 - Desk: Sawa\n"
    right = [("out",), ("in",)]

    assert read(chat, "direction", name="WhatsApp Chat with Neema (2).txt") == right
    assert read(chat.replace("Neema", "\u202a+254 700 000001\u202c"), "direction") == right
    assert read(group, "direction") == [("in",)] * 4
    assert read(group, "from", "direction", staff=["Desk"])[2:] == [("Juma", "in"), ("Juma", "out")]
    with pytest.raises(Refusal, match="Choose from: Desk, Neema"):
        read(chat, staff=["Dsek"])


def test_a_whole_telegram_account_gives_its_personal_chats():
    chats = [telegram_chat(), telegram_chat("private_supergroup"), telegram_chat("bot_chat")]
    contacts = {"list": [{"first_name": "A", "phone_number": "+254700000001"}] * 2000}
    account = {"about": 'Voici vos "données".', "contacts": contacts, "chats": {"about": "", "list": chats}}
    wanted = [
        ("telegram:712345678", "in", "text", "Nahitaji msaada café"),
        ("telegram:712345678", "out", "text", "Tuko hapa"),
        ("telegram:712345678", "in", "media", ""),
    ]

    for export in (TELEGRAM, json.dumps(account), json.dumps(telegram_chat(), sort_keys=True)):
        assert read(export, "from", "direction", "kind", "text") == wanted


@pytest.mark.parametrize("piece", [65_536, 67, 71])
def test_an_sms_backup_gives_its_emoji_and_mms_wherever_it_is_cut(monkeypatch, piece):
    monkeypatch.setattr("services.tables.reader._PIECE_CHARACTERS", piece)

    assert read(SMS_BACKUP, "from", "direction", "status", "kind", "text") == [
        ("0700000001", "in", "", "text", "Hakuna maji " + "😢" * 9 + " &#10; café"),
        ("+254700000001", "out", "failed", "text", "Pole\nsana"),
        ("+254700000003", "in", "", "media", "Ona"),
    ]


EXPORTS = {"whatsapp": WHATSAPP, "telegram": TELEGRAM, "sms": SMS_BACKUP, "twilio": TWILIO, "kobo": KOBO}


@pytest.mark.parametrize("product", EXPORTS)
def test_each_export_reads_the_same_however_it_was_saved(product):
    export, options = EXPORTS[product], {"columns": {"text": "Maoni"}} if product == "kobo" else {}
    saved = [export.encode(encoding) for encoding in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")]
    saved += [export.replace("\n", "\r\n"), export.rstrip(), zipped(**{"export.txt": export})]

    wanted = read(export, **options)

    assert wanted
    assert [read(content, **options) for content in saved] == [wanted] * len(saved)


@pytest.mark.parametrize("product", ["rapidpro_messages", "rapidpro_contacts", "twilio", "kobo"])
def test_each_table_reads_the_same_however_a_spreadsheet_saved_it(product):
    def saved(separator, encoding):
        csv.writer(text := io.StringIO(), delimiter=separator).writerows(cells)
        return text.getvalue().encode(encoding)

    options = {"columns": {"text": "Maoni"}} if product == "kobo" else {}
    if export := EXPORTS.get(product):
        cells = list(csv.reader(io.StringIO(export), delimiter=";" if export is KOBO else ","))
    else:
        export = getattr(exports, product)()
        cells = list(openpyxl.load_workbook(io.BytesIO(export)).worksheets[-1].values)
    copies = [saved(",", "utf-8-sig"), saved(";", "cp1252"), saved("\t", "utf-16"), workbook(cells)]

    wanted = read(export, **options)

    assert wanted
    assert [read(content, **options) for content in copies] == [wanted] * len(copies)


def test_a_title_or_a_total_is_never_taken_for_a_message():
    bad = []

    assert read(f"March\n\n{WHATSAPP}", on_bad_row=bad.append) == read(WHATSAPP)
    assert [row.number for row in bad] == [1]
    assert read(f"{TWILIO}Total\n", "kind", "text")[-1] == ("text", "")


def test_a_file_command_reads_only_a_chats_words():
    Path("chat.txt").write_text(WHATSAPP)

    assert [row["text"] for row in answers("analyse chat.txt")][1:] == ["Njoo kesho", "hii hapa"]


REFUSED = {
    "cut short or damaged. Export": TELEGRAM[:-40],
    "nested over 30": TELEGRAM.replace('"Tuko hapa"', "[" * 200_000),
    "over 1,000,000 characters": TELEGRAM.replace("Tuko hapa", "a" * 1_200_000),
    "cut short or damaged. Make": SMS_BACKUP[:-20],
    "Make the backup again": SMS_BACKUP.replace("<parts>", "<a>" * 100, 1),
    "or one chat": zipped(**{"a.txt": "a", "b.txt": "b"}),
    "unpacks to too much": zipped(**{"_chat.txt": "a" * 30_000_000}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(Refusal, match=cause):
        read(REFUSED[cause])


def test_a_damaged_export_gives_rows_or_a_refusal():
    chance, found = random.Random(0), 0
    for export in [*EXPORTS.values(), zipped(**{"_chat.txt": WHATSAPP})] * 60:
        with suppress(Refusal):
            rows = read(damaged(export, chance), on_bad_row=lambda row: None)
            assert all(type(cell) is str for row in rows for cell in row)
            found += 1
    assert found > 50
