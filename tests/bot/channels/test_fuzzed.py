"""Sound payloads with one part spoilt. What can still be read is kept, and nothing blocks what follows."""

import copy
import random

from bot.app import PROVIDERS
from models.base import now
from services.intake.reconciliation import reconcile
from tests.fakes.gateways import GATEWAYS, android_text, meta_message, meta_text
from tests.harness import SENDER, telegram_message

ROUNDS = 60
ODD_TEXTS = [
    "", "\0", "a\0b", "\u202e", "x" * 5000, "²", "-1", "1e400", "NaN", "/start\0", "+", "STOP",
    "0001-01-01T00:00:00+23:59", "0001-01-01", "9999-12-31T23:59:59-23:59", "2026-02-30",
]  # fmt: skip
ODD_VALUES = [*ODD_TEXTS, None, True, 0, -1, -62135596800, 2**63, 10**30, 1e308, [], [[]], {}, {"file_id": 1}]
TELEGRAM_PARTS = [
    {"photo": [{"file_id": "f"}]},
    {"voice": {"file_id": "f"}},
    {"location": {"latitude": 6.5, "longitude": 3.4}},
    {"contact": {"first_name": "A", "phone_number": "1"}},
    {"rich_message": {"blocks": [{"type": "paragraph", "text": ["a", {"type": "bold", "text": "b"}]}]}},
]


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def spoilt(payload, chance, values=ODD_VALUES):
    payload = copy.deepcopy(payload)
    holder, key = chance.choice(list(places_in(payload)))
    if chance.random() < 0.1:
        del holder[key]
    else:
        holder[key] = chance.choice(values)
    return payload


def africastalking(number):
    date = now().isoformat()
    return {"id": number, "from": SENDER, "to": "20880", "text": f"no. {number}", "date": date, "linkId": "1"}


async def test_a_telegram_message_keeps_its_words_whatever_comes_with_them(line):
    chance = random.Random(0)
    for number in range(ROUNDS):
        part = spoilt(chance.choice(TELEGRAM_PARTS), chance)
        assert (await line.telegram(message=telegram_message(number, caption="kept", **part))).ok, part
    assert sum(text.startswith("kept") for text in line.column("SELECT text FROM originals")) == ROUNDS


async def test_a_spoilt_update_is_taken_or_refused(line):
    chance, desk = random.Random(0), await line.console("moderator")
    for number in range(ROUNDS):
        update = chance.choice([
            {"message": telegram_message(number, "hello")},
            {"edited_message": telegram_message(number - 1, "hullo", edit_date=1_900_000_000)},
            {"my_chat_member": telegram_message(0, new_chat_member={"status": "kicked"})},
        ])  # fmt: skip
        update = spoilt(update, chance)
        assert (await line.telegram(**update)).status in (200, 400), update
    for conversation in line.column("SELECT id FROM conversations"):
        assert (await desk.get(f"/inbox/{conversation}")).ok


async def test_a_spoilt_callback_is_taken_or_refused(line):
    chance = random.Random(0)
    for number in range(ROUNDS):
        callback, form = chance.choice([
            *[("messages", africastalking(str(number)))] * 4,
            ("opt-outs", {"phoneNumber": SENDER, "senderId": "20880"}),
            ("reports", {"id": "ATXid_1", "status": "Buffered"}),
        ])  # fmt: skip
        form = spoilt(form, chance, ODD_TEXTS)
        assert (await line.africastalking(form, callback)).status in (200, 400), form


async def test_a_spoilt_entry_in_the_list_hides_no_other(start_line, providers):
    line, chance = await start_line(africastalking_numbers="20880"), random.Random(0)
    for number in range(1, 2 * ROUNDS, 2):
        providers.africastalking_list.append(spoilt(africastalking(number), chance) | {"id": number})
        providers.africastalking_list.append(africastalking(number + 1) | {"text": "sound"})

    await reconcile(line.database, next(p for p in line.app[PROVIDERS] if p.name == "africastalking"))

    assert line.value("SELECT count(*) FROM originals WHERE text = 'sound'") == ROUNDS


async def test_a_spoilt_part_of_metas_batch_costs_no_other(start_line):
    line, chance = await start_line(gateways=GATEWAYS), random.Random(0)
    parts = {
        "image": {"id": "1", "caption": "a"},
        "location": {"latitude": 1, "name": "a"},
        "contacts": [{"name": {"formatted_name": "A"}, "phones": [{"phone": "1"}]}],
        "interactive": {"type": "list_reply", "list_reply": {"title": "a"}},
        "edit": {"original_message_id": "wamid.1", "message": {"type": "text", "text": {"body": "a"}}},
        "system": {"type": "user_changed_number", "wa_id": "254700000002", "user_id": "KE.2"},
    }
    news = {"messages": [], "statuses": [], "user_preferences": []}
    for _ in range(3 * ROUNDS):
        news["messages"] += [spoilt(meta_message(*chance.choice(list(parts.items()))), chance)]
        news["messages"] += meta_text("sound")["messages"]
    for _ in range(ROUNDS // 2):
        news["statuses"] += [spoilt({"id": "1", "status": "failed", "errors": [{"code": 4}]}, chance)]
        news["user_preferences"] += [spoilt({"wa_id": "254700000003", "value": "stop"}, chance)]

    assert (await line.meta(news)).ok

    assert line.value("SELECT count(*) FROM originals WHERE text = 'sound'") == 3 * ROUNDS
    for number in range(ROUNDS):
        event = spoilt(android_text(f"no. {number}"), chance)
        assert (await line.android(event)).status in (200, 400), event
