"""Drafts are kept in each moderator's browser, so an erasure reaches them only when the browser asks."""

from collections.abc import Collection

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.log import Conversation


def deleted_conversations(session: Session, ids: Collection[int]) -> list[int]:
    return sorted(set(ids) - set(session.scalars(select(Conversation.id).where(Conversation.id.in_(ids)))))
