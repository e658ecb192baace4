"""What a new line still needs, read from the line itself."""

from enum import StrEnum, auto

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from models.log import Message, Status
from models.outbox import Reply
from models.saved_replies import SavedReply
from services.accounts.users import people
from services.core.preferences import Preferences, Profile
from services.operations.alerts import Alerting
from services.outbox.auto_reply_settings import AutoReplySettings
from services.saved_replies.catalogue import Purpose, has_helpline

_A_MODERATORS_REPLY_LEFT = exists().where(
    Reply.message_id == Message.id,
    ~Reply.automatic,
    Message.status.in_((Status.SENT, Status.DELIVERED, Status.READ)),
)
_AN_ANSWER_IS_SAVED = exists().where(SavedReply.purpose == Purpose.ANSWER)  # no starter reply is one


class Checklist(Preferences):
    key = "checklist"
    put_away: bool = False


class SetupStep(StrEnum):
    COUNTRY = auto()
    CHANNEL = auto()
    FIRST_REPLY = auto()
    HELPLINE_TEXT = auto()
    HELPLINE_REPLY = auto()
    ALERTS = auto()
    OUT_OF_HOURS = auto()
    SAVED_REPLY = auto()
    TEAM = auto()
    BACKUP = auto()


def progress(session: Session, *, has_channel: bool, has_backup: bool | None) -> dict[SetupStep, bool]:
    """Whether each step is done. `has_backup` is None where the line cannot know, which drops that step."""
    automatic = AutoReplySettings.load(session)
    return {
        SetupStep.COUNTRY: bool(Profile.load(session).country),
        SetupStep.CHANNEL: has_channel,
        SetupStep.FIRST_REPLY: bool(session.scalar(select(_A_MODERATORS_REPLY_LEFT))),
        SetupStep.HELPLINE_TEXT: bool(automatic.helpline),
        SetupStep.HELPLINE_REPLY: has_helpline(session),
        SetupStep.ALERTS: bool(Alerting.load(session).targets),
        SetupStep.OUT_OF_HOURS: bool(automatic.out_of_hours),
        SetupStep.SAVED_REPLY: bool(session.scalar(select(_AN_ANSWER_IS_SAVED))),
        SetupStep.TEAM: len(people(session)) > 1,
    } | ({} if has_backup is None else {SetupStep.BACKUP: has_backup})
