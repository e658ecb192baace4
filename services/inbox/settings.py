"""Each moderator's own choices: the varieties that they read, and how they hear of an emergency."""

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from models.desk import DeskSettings
from services.accounts.credentials import Actor
from services.questions.catalogue import variety_codes


class DeskChoices(BaseModel, from_attributes=True):
    varieties: list[str] = Field([], max_length=1000)  # none stands for all
    sound: bool = False
    notification: bool = False


def desk_choices(session: Session, actor: Actor) -> DeskChoices:
    stored = session.get(DeskSettings, actor.id)
    return _known(session, DeskChoices.model_validate(stored)) if stored else DeskChoices()


def save_desk_choices(session: Session, actor: Actor, choices: DeskChoices) -> None:
    session.merge(DeskSettings(user_id=actor.id, **_known(session, choices).model_dump()))


def _known(session: Session, choices: DeskChoices) -> DeskChoices:
    """Without any variety that the team has removed."""
    varieties = [code for code in variety_codes(session) if code in choices.varieties]
    return choices.model_copy(update={"varieties": varieties})
