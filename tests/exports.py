"""Other products' exports, with made-up messages."""

import json
from datetime import datetime

from tests.files import workbook

WHATSAPP = """\
25/03/2024, 7:00 pm - Messages and calls are end-to-end encrypted. Tap to learn more.
25/03/2024, 7:01 pm - Neema: Dawa zimeisha
[1/1/24, 09:00:00] Juma: nenda kliniki
25/03/2024, 7:02 pm - Café Desk: Njoo kesho <This message was edited>
25/03/2024, 7:03 pm - Neema: <Médias omis>
25/03/2024, 7:04 pm - Neema: This message was deleted
25/03/2024, 7:05 pm - Neema: IMG-20240325-WA0001.jpg (file attached)
hii hapa
25/03/2024, 7:06 pm - Neema: location: https://maps.google.com/?q=-1.2,36.8
"""
SMS_BACKUP = f"""\
<?xml version='1.0' encoding='UTF-8' ?>
<smses count="4">
  <sms address="0700000001" date="1711382400000" type="1" status="-1"
       body="Hakuna maji {"&#55357;&#56866;" * 9} &amp;#10; café" />
  <sms address="+254700000001" date="1711382460000" type="2" status="64" body="Pole&#10;sana" />
  <sms address="+254700000001" date="1711382470000" type="3" status="-1" body="a draft" />
  <mms address="+254700000002~+254700000003" date="1711382520000" msg_box="1">
    <parts>
      <part ct="application/smil" text="&lt;smil/&gt;" />
      <part ct="image/png" text="null" data="aGk=" />
      <part ct="text/plain" text="Ona" />
    </parts>
    <addrs><addr address="+254700000003" type="137" /><addr address="+254700000002" type="151" /></addrs>
  </mms>
</smses>
"""
TWILIO = """\
From,To,Body,Status,SentDate,AccountSid,Sid,Direction
+15005550006,+18765550111,Come Friday,undelivered,2024-03-25T11:02:00-05:00,AC0,SM02,outbound-api
whatsapp:+18765550112,whatsapp:+15005550006,,received,2024-03-25T11:01:00-05:00,AC0,MM03,inbound
+18765550111,+15005550006,"Mawnin, di café lock",received,2024-03-25T11:00:00-05:00,AC0,SM01,inbound
"""
KOBO = """\
"start";"end";"Phone number";"Maoni";"Age";"_id";"_uuid";"_submission_time";"_status";"_tags"
"";"";"#contact+phone";"#description";"";"";"";"";"";""
"";"2024-03-25T19:00:00.000+03:00";"0700000001";"Bei; juu café";"19";"7";"a";"2024-03-27T08:00:00";"web";""
"";"";"0700000002";"Sawa";"";"8";"b";"2024-03-25T17:00:00";"web";""
"""


def telegram_chat(kind="personal_chat"):
    def message(minute, sender, **rest):
        return {"id": minute, "type": "message", "date_unixtime": str(1711382400 + 60 * minute), **rest,
                "from": "A", "from_id": f"user{sender}"}  # fmt: skip

    messages = [
        {"id": 9, "type": "service", "actor_id": "user1", "action": "phone_call", "text": ""},
        message(0, 712345678, text=["Nahitaji ", {"type": "bold", "text": "msaada"}, " café"]),
        message(1, 1, text="Tuko hapa"),
        message(2, 712345678, text="", photo="photos/1.jpg"),
    ]
    return {"name": "A", "type": kind, "id": 712345678, "messages": messages}


TELEGRAM = json.dumps(telegram_chat(), indent=1, ensure_ascii=False)


def rapidpro_messages():
    header = (
        "Date,Contact UUID,Contact Name,URN Scheme,URN Value,Direction,Text,Attachments,Status,Channel,Labels"
    )
    rows = [
        ("a", "tel", "+254700000001", "IN", "Maji hakuna", None, "handled", "water, follow up"),
        ("a", "tel", "+254700000001", "OUT", "Pole", None, "wired", None),
        ("b", "whatsapp", 254700000002, "IN", None, "https://example.org/a.ogg", "handled", None),
        ("c", "telegram", 712345678, "IN", "Habari", None, "handled", None),
    ]
    dated = [
        [datetime(2024, 3, 25, 19, minute), uuid, "A name", *cells, "Line 1", labels]  # noqa: DTZ001
        for minute, (uuid, *cells, labels) in enumerate(rows)
    ]
    return workbook([header.split(","), *dated])


def rapidpro_contacts():
    header = "Contact UUID,Name,Language,Status,Created On,Last Seen On,URN:Tel,URN:Tel,URN:Telegram"
    return workbook([
        [*header.split(","), "Field:Age", "Field:Gender", "Field:Shoe size"],
        ["a", "A", "", "Active", "2023-01-01", "2024-03-25", "+254700000001", "0700000011", "", 19, "F", 4],
        ["b", "B", "", "Stopped", "2023-01-01", None, "+254700000002", "", 712345678, "", "male", 5],
    ])  # fmt: skip
