"""The packs that a line has trained: making one live, rolling back, and retiring old ones."""

from collections.abc import Sequence

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from models.learning import StoredPack
from services.accounts.audit_log import audit
from services.accounts.credentials import Actor
from services.core.erasures import is_before_an_erasure
from services.core.errors import Conflict
from services.packs.live import LivePack, live_row

PACKS_KEPT = 5


def stored_packs(session: Session) -> Sequence[StoredPack]:
    """The newest. The same labels give the same pack again, which is listed once."""
    packs = session.scalars(select(StoredPack).order_by(StoredPack.id.desc()).limit(2 * PACKS_KEPT))
    listed = {}
    for pack in packs:
        if pack.version not in listed or pack.id == LivePack.load(session).id:
            listed[pack.version] = pack
    return list(listed.values())


def name_of(pack: StoredPack | None) -> str:
    return f"pack {pack.version}" if pack else "the starter pack"


def go_live(session: Session, pack: StoredPack) -> None:
    """Every process takes it up at its next batch or request."""
    if LivePack.load(session).id != pack.replaced_id:
        raise Conflict("The live pack was rolled back while this one was being tested. Train again.")
    session.add(pack)
    session.flush()
    LivePack(id=pack.id).save(session)
    audit(session, None, "made a pack live", pack.version)
    newest = select(StoredPack.id).order_by(StoredPack.id.desc()).limit(PACKS_KEPT)
    retire = update(StoredPack).where(StoredPack.id != pack.id).values(retired=True)
    session.execute(retire.where(StoredPack.id.not_in(newest), StoredPack.id != (pack.replaced_id or 0)))
    retire_those_from_before_an_erasure(session)


def idle_packs_from_before_an_erasure(session: Session) -> list[StoredPack]:
    idle = select(StoredPack).where(~StoredPack.retired, StoredPack.id != (LivePack.load(session).id or 0))
    return [pack for pack in session.scalars(idle) if predates_an_erasure(session, pack)]


def retire_those_from_before_an_erasure(session: Session) -> None:
    for pack in idle_packs_from_before_an_erasure(session):
        pack.retired = True


def fall_back_to_the_starter(session: Session, leaving: int | None) -> None:
    """For a pack that must go, when no new one can take its place."""
    if (live := live_row(session)) and live.id == leaving:
        LivePack().save(session)
        audit(session, None, "retired a pack", live.version)
        live.retired = True
    retire_those_from_before_an_erasure(session)


def rollback_target(session: Session, live: StoredPack) -> StoredPack | None:
    """The pack that this one replaced, passing over any that are retired. None is the starter pack."""
    earlier = session.get(StoredPack, live.replaced_id) if live.replaced_id else None
    return rollback_target(session, earlier) if earlier and earlier.retired else earlier


def roll_back(session: Session, actor: Actor | None, leaving: int | None = None) -> str:
    """Returns the name of the pack that is now live. With `leaving`, a second click does nothing more."""
    if not (live := live_row(session)):
        raise Conflict("The starter pack is live, so there is nothing to roll back.")
    if leaving not in (None, live.id):
        raise Conflict("That pack is no longer the live one. Reload the page.")
    retire_those_from_before_an_erasure(session)
    target = rollback_target(session, live)
    LivePack(id=target.id if target else None).save(session)
    audit(session, actor, "rolled a pack back", live.version)
    return name_of(target)


def rolled_back_from(session: Session) -> StoredPack | None:
    """The newest pack that would roll back to the live one, unless it knows someone who was erased."""
    live = live_row(session)
    kept = session.scalars(select(StoredPack).where(~StoredPack.retired).order_by(StoredPack.id.desc()))
    fit = (pack for pack in kept.all() if not predates_an_erasure(session, pack))
    return next((pack for pack in fit if rollback_target(session, pack) is live), None)


def undo_rollback(session: Session, actor: Actor | None, returning: int | None = None) -> str:
    """Returns the name of the pack that is now live. With `returning`, a second click does nothing more."""
    if not (pack := rolled_back_from(session)):
        raise Conflict("There is no rollback to undo, or its pack is no longer kept.")
    if returning not in (None, pack.id):
        raise Conflict("The live pack has changed since. Reload the page.")
    LivePack(id=pack.id).save(session)
    audit(session, actor, "undid a rollback", pack.version)
    return name_of(pack)


def predates_an_erasure(session: Session, pack: StoredPack | None) -> bool:
    return is_before_an_erasure(session, pack.data_read_at if pack else None)
