import orjson
import pytest
from sqlalchemy import select, update

from models.log import Contact, Conversation, Message
from models.reports import Quote
from services.contacts.withdrawal import withdraw
from services.core.errors import Conflict, NotFound
from services.core.preferences import Profile
from services.insights.reports import catalogue
from services.insights.reports.quotes import Clearance, QuoteSearch, candidates, clear_quote, quotes_in
from services.language.errors import Refusal
from services.privacy import contact_data, retention
from services.privacy.erasure import erase
from tests.analysts import fill, said
from tests.reports import counted, new_report, two_episodes


def writer_of(session, message_id):
    return session.scalar(select(Contact).join(Conversation).join(Message).where(Message.id == message_id))


def clear(database, report, message, wording="Hatuna maji"):
    database.transact(lambda s: clear_quote(s, report, Clearance(message=message, wording=wording), None))


async def test_a_frozen_report_keeps_its_numbers_but_not_the_quotes_of_those_who_leave(database, monkeypatch):
    erased, withdrawn, remasked, staying, late, *_ = two_episodes(database)
    report = new_report(database)
    for message in (erased, withdrawn, remasked, staying, staying):
        clear(database, report, message)
    await catalogue.freeze(database, report, None)
    published = counted(database, report)
    with pytest.raises(Conflict, match="frozen"):
        clear(database, report, late)
    with pytest.raises(Conflict, match="frozen"):
        await catalogue.freeze(database, report, None)
    copy = await database.write(catalogue.copy_report, report)

    pseudonym = (await database.read(writer_of, erased)).pseudonym
    theirs = orjson.loads(await contact_data.export(database, pseudonym, "They asked.", None))
    assert theirs["conversations"][0]["quotes"][0]["wording"] == "Hatuna maji"
    await erase(database, pseudonym, None)
    with database.writing() as session:
        withdraw(session, writer_of(session, withdrawn), final=False)
        session.execute(update(Message).filter_by(id=remasked).values(text="Hatuna <name>"))
        for number in (report, copy):
            assert [quote.message_id for quote in quotes_in(session, number)] == [staying]
        assert not {erased, withdrawn} & {*session.scalars(select(Quote.message_id))}
    assert counted(database, copy).total.people == published.total.people - 2

    await database.write(Profile(retention_days=30).save)
    monkeypatch.setattr(retention, "needing_approval", lambda _: 0)
    await retention.sweep(database)
    assert await database.read(lambda session: session.scalars(select(Quote)).all()) == []
    assert counted(database, report) == published


def test_only_the_writers_own_masked_words_from_the_reports_episodes_can_be_quoted(database):
    *ids, unmasked, in_danger = two_episodes(database)
    [outside] = fill(database, [said(99, text="Hatuna maji", at=None)])
    with database.writing() as session:
        session.execute(update(Message).filter_by(id=unmasked).values(masking=0))
        session.execute(update(Message).filter_by(id=in_danger).values(danger="help"))
    report = new_report(database)

    for message in (unmasked, in_danger, outside, 10**9):
        with pytest.raises(NotFound, match="cannot be quoted"):
            clear(database, report, message)
    for wording in ("Tuna maji", "maji […] Hatuna", "Hatuna kijiji", "[We have no water]", " "):
        with pytest.raises(Refusal, match="writer's words"):
            clear(database, report, ids[0], wording)
    clear(database, report, ids[0], "Hatuna  maji [in her village] […] 0")

    with database.reading() as session:
        first, cursor = candidates(session, report, QuoteSearch())
        rest, end = candidates(session, report, QuoteSearch(cursor=cursor))
        negative, _ = candidates(session, report, QuoteSearch(code="sentiment:negative"))
    assert (len({*first, *rest}), end) == (17 + 13, None)  # the person in danger wrote in both episodes
    assert [message.id for message in negative] == ids[14:0:-1]
