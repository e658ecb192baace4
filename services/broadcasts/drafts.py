"""Writing a broadcast, counting it, and trying it on one phone."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from models.base import now
from models.broadcasts import ENDED, IS_A_TEST, Broadcast, BroadcastState, Recipient
from models.database import Database
from models.log import Contact, Status
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.broadcasts import preview
from services.broadcasts.preview import BroadcastPreview
from services.broadcasts.segments import Segment
from services.channels import Channel
from services.core.errors import Conflict, NotFound
from services.language.errors import Refusal
from services.outbox.broadcasting.content import TEMPLATE, BroadcastContent
from services.outbox.broadcasting.routes import routes_to
from services.outbox.permission import Obstacle

MOST_TESTS = 20  # of one broadcast, since a test needs no approval
_YEARS = range(2000, 2100)


class BroadcastDraft(BaseModel):
    name: str = Field(min_length=1, max_length=80)
    segment: Segment
    content: BroadcastContent
    starts_at: datetime | None = None
    stops_at: datetime | None = None

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if not self.content.wordings:
            raise ValueError("Write the text in at least one variety")
        if any(at and at.year not in _YEARS for at in (self.starts_at, self.stops_at)):
            raise ValueError("Check the year of each time")
        if self.starts_at and self.stops_at and self.stops_at <= self.starts_at:
            raise ValueError("A broadcast must stop after it starts")
        return self

    @classmethod
    def of(cls, broadcast: Broadcast) -> Self:
        return cls.model_validate(broadcast, from_attributes=True)

    @property
    def columns(self) -> dict[str, Any]:
        return dict(self) | self.model_dump(mode="json", include={"segment", "content"})


def by_id(session: Session, number: int, *, lock: bool = False) -> Broadcast:
    if broadcast := session.get(Broadcast, number, with_for_update={"key_share": True} if lock else None):
        return broadcast
    raise NotFound(f"There is no broadcast {number}.")


def check_not_ended(broadcast: Broadcast) -> None:
    if broadcast.state in ENDED:
        raise Conflict(f"This broadcast is {broadcast.state}. To send it again, make a copy.")


def add(session: Session, draft: BroadcastDraft, author: Actor) -> int:
    broadcast = Broadcast(state=BroadcastState.DRAFT, revision=1, author_ids=[author.id], **draft.columns)
    session.add(broadcast)
    session.flush()
    audit(session, author, "wrote a broadcast", broadcast.name)
    return broadcast.id


def edit(session: Session, number: int, draft: BroadcastDraft, author: Actor) -> None:
    """Any change makes it a draft again, with no approval. Once it has begun, its people stay the same."""
    broadcast = by_id(session, number, lock=True)
    before = BroadcastDraft.of(broadcast)
    if broadcast.begun_at:
        draft = draft.model_copy(update={"segment": before.segment})
    if draft == before:
        return
    check_not_ended(broadcast)
    if broadcast.begun_at and broadcast.state == BroadcastState.STARTED:
        raise Conflict("This broadcast is being sent. Pause it before you change it.")
    for name, value in draft.columns.items():
        setattr(broadcast, name, value)
    broadcast.state, broadcast.revision = BroadcastState.DRAFT, broadcast.revision + 1
    broadcast.approver_id = broadcast.preview = broadcast.problem = None
    if not broadcast.begun_at:
        broadcast.queued_to, broadcast.queued_at = 0, None
    add_author(broadcast, author)
    audit(session, author, "changed a broadcast", broadcast.name)


def add_author(broadcast: Broadcast, author: Actor) -> None:
    broadcast.author_ids = list(dict.fromkeys([*broadcast.author_ids, author.id]))


async def recount(database: Database, channels: Mapping[str, Channel], number: int) -> BroadcastPreview:
    broadcast = await database.read(by_id, number)
    counted = await database.read(preview.count, channels, broadcast)
    await database.write(_keep_count, number, broadcast.revision, counted)
    return counted


def _keep_count(session: Session, number: int, revision: int, counted: BroadcastPreview) -> None:
    broadcast = by_id(session, number, lock=True)
    if broadcast.revision == revision and broadcast.state in (BroadcastState.DRAFT, BroadcastState.PROPOSED):
        broadcast.preview = counted.model_dump(mode="json")


def send_test(
    session: Session, channels: Mapping[str, Channel], number: int, pseudonym: str, test_of: str, by: Actor
) -> None:
    """To a team member's own phone, which has written to the line. Quiet hours do not hold it."""
    broadcast = by_id(session, number, lock=True)
    check_not_ended(broadcast)
    content = BroadcastContent.model_validate(broadcast.content)
    if test_of not in content.wordings and not (test_of == TEMPLATE and content.template):
        raise Refusal("The broadcast has no such wording. Open it again, and choose one.")
    pseudonym = pseudonym.strip().lower()
    if not (contact_id := session.scalar(select(Contact.id).filter_by(pseudonym=pseudonym))):
        raise Refusal(
            "No contact has that pseudonym. Text the line from your phone, and copy it from the inbox."
        )
    route = routes_to(session, channels, content, [contact_id], test_of)[contact_id]
    if isinstance(route, Obstacle):
        raise Conflict(f"The test cannot go to {pseudonym}. {route.explanation}")
    tests = select(func.count()).where(Recipient.broadcast_id == number, IS_A_TEST)
    if session.scalars(tests).one() >= MOST_TESTS:
        raise Conflict(f"A broadcast can have {MOST_TESTS} tests.")
    place = {"broadcast_id": number, "contact_id": contact_id, "channel": route.to.channel}
    session.add(Recipient(**place, status=Status.QUEUED, due_at=now(), test_of=test_of))
    audit(session, by, "tested a broadcast", f"{broadcast.name}: {pseudonym}")
