"""How many people a broadcast would reach now, and at what cost."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from models.base import now
from models.broadcasts import NOT_A_TEST, Broadcast, Recipient
from models.log import Status
from services.broadcasts.segments import Segment, members
from services.channels import Channel
from services.outbox.broadcasting.content import BroadcastContent, sms_parts
from services.outbox.broadcasting.pace import SHARE_OF_THE_RATE
from services.outbox.broadcasting.routes import routes_to
from services.outbox.broadcasting.settings import BroadcastSettings
from services.outbox.permission import Obstacle

PEOPLE_AT_ONCE = 1000


class BroadcastPreview(BaseModel):
    counted_at: datetime
    people: int
    by_channel: dict[str, int]
    by_wording: dict[str, int]
    left_out: dict[str, int]  # by reason
    sms_parts: int
    templates: int
    lasts: timedelta

    def cost(self, settings: BroadcastSettings) -> Decimal | None:
        """None while a price that it needs is not set."""
        items = (self.sms_parts, settings.sms_price), (self.templates, settings.template_price)
        if any(count and price is None for count, price in items):
            return None
        return sum((count * (price or Decimal()) for count, price in items), Decimal())


def count(session: Session, channels: Mapping[str, Channel], broadcast: Broadcast) -> BroadcastPreview:
    """Once it has begun, of those who are still waiting for it."""
    content = BroadcastContent.model_validate(broadcast.content)
    waiting = select(Recipient.contact_id).filter_by(broadcast_id=broadcast.id, status=Status.QUEUED)
    everyone = members(session, Segment.model_validate(broadcast.segment))
    ids = session.scalars(waiting.where(NOT_A_TEST) if broadcast.begun_at else everyone).all()
    by_channel, by_wording, left_out = Counter[str](), Counter[str](), Counter[str]()
    parts, templates = Counter[str](), 0
    for start in range(0, len(ids), PEOPLE_AT_ONCE):
        for route in routes_to(session, channels, content, ids[start : start + PEOPLE_AT_ONCE]).values():
            if isinstance(route, Obstacle):
                left_out[route.label] += 1
                continue
            by_channel[route.to.channel] += 1
            by_wording[route.wording.variety] += 1
            templates += route.wording.template is not None
            if channels[route.to.channel].rules.billed_by_sms_part:
                parts[route.to.channel] += sms_parts(route.wording.text)
    seconds = ((parts[name] or texts) / channels[name].rules.per_second for name, texts in by_channel.items())
    return BroadcastPreview(
        counted_at=now(),
        people=by_channel.total(),
        by_channel=dict(by_channel.most_common()),
        by_wording=by_wording,
        left_out=dict(left_out.most_common()),
        sms_parts=parts.total(),
        templates=templates,
        lasts=timedelta(seconds=max(seconds, default=0) / SHARE_OF_THE_RATE),
    )
