"""The pack and dictionary that the line is running, and the models that are loaded from them."""

import gc
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.learning import StoredPack, Word, WordState
from services.core.preferences import Profile
from services.core.state import CacheToken, JobState
from services.language.dictionary import DictionaryEntry, resolved
from services.packs.files import read_file

if TYPE_CHECKING:
    from services.language.analyser import Analyser, TextAnalysis
    from services.language.danger.model import DangerModel
    from services.language.diacritics import Restorer
    from services.language.glosses.glossary import Glossary
    from services.language.meaning.lexicon import Lexicon
    from services.language.pack import Pack
    from services.language.prediction import Predictor
    from services.language.spelling import Speller

Model = TypeVar("Model")


class LivePack(JobState):
    key = "live_pack"
    id: int | None = None  # None for the starter pack


class DictionaryEdition(CacheToken):
    key = "dictionary_edition"


def edition(session: Session) -> str:
    """Cheap to ask often. It changes whenever `live_pack` or `team_dictionary` would."""
    return f"{LivePack.load(session).id} {DictionaryEdition.load(session).token}"


def live_row(session: Session) -> StoredPack | None:
    number = LivePack.load(session).id
    return session.get_one(StoredPack, number) if number else None


def live_pack(session: Session) -> "Pack":
    from services.language.pack import STARTER_FOLDER, Pack

    starter = Pack.starter()
    if (number := LivePack.load(session).id) is None:
        return starter
    entries, bind = session.get_one(StoredPack, number).entries, session.get_bind()

    def read(file: str) -> bytes:
        entry = entries.get(file.removesuffix(".npz"))
        return read_file(bind, entry["sha256"]) if entry else (STARTER_FOLDER / file).read_bytes()

    return Pack({**starter.entries, **entries}, read)


def team_dictionary(session: Session) -> list[DictionaryEntry]:
    fields = (getattr(Word, field) for field in DictionaryEntry._fields)
    rows = session.execute(select(*fields).where(Word.state == WordState.ACCEPTED).order_by(Word.id))
    return resolved([DictionaryEntry(*row) for row in rows])


class LiveModels:
    """Each is imported and loaded on first use, so that the line takes messages before NumPy has loaded."""

    def __init__(self, remembered_words: int = 10_000) -> None:
        self._remembered_words = remembered_words
        self._lock = threading.RLock()
        self._edition: object = None
        self._loaded: dict[str, Any] = {}

    def pack(self, session: Session) -> "Pack":
        return self._cached(session, "pack", lambda: live_pack(session))

    def analyser(self, session: Session) -> "Analyser":
        from services.language.analyser import Analyser

        expected = Profile.load(session).varieties
        return self._cached(
            session,
            "analyser",
            lambda: Analyser(self.pack(session), expected, team_dictionary(session), self._remembered_words),
        )

    def wording_analyses(self, session: Session) -> Callable[[str], "TextAnalysis"]:
        """For the team's own texts, which are asked about again and again."""
        analyser = self.analyser(session)
        return self._cached(session, "wordings", lambda: lru_cache(lambda text: analyser.analyse([text])[0]))

    def danger(self, session: Session) -> "DangerModel":
        from services.language.danger.model import PART, DangerModel

        return self._cached(session, "danger", lambda: DangerModel(self.pack(session).part(PART)))

    def glossary(self, session: Session) -> "Glossary":
        from services.language.glosses.glossary import Glossary

        return self._cached(
            session, "glossary", lambda: Glossary(self.pack(session), team_dictionary(session))
        )

    def lexicon(self, session: Session) -> "Lexicon":
        from services.language.meaning.lexicon import Lexicon

        return self._cached(session, "lexicon", lambda: Lexicon(self.pack(session), team_dictionary(session)))

    def speller(self, session: Session) -> "Speller":
        from services.language.spelling import Speller

        return self._cached(session, "speller", lambda: Speller(self.pack(session), team_dictionary(session)))

    def predictor(self, session: Session) -> "Predictor":
        from services.language.prediction import Predictor

        return self._cached(session, "predictor", lambda: Predictor(self.pack(session)))

    def restorer(self, session: Session) -> "Restorer":
        from services.language.diacritics import Restorer

        return self._cached(session, "restorer", lambda: Restorer(self.pack(session)))

    def _cached(self, session: Session, name: str, load: Callable[[], Model]) -> Model:
        current = (edition(session), Profile.load(session).varieties)
        with self._lock:
            if current != self._edition:
                outdated, self._edition, self._loaded = bool(self._loaded), current, {}
                if outdated:
                    gc.collect()  # a model and its caches refer to one another, and would linger for hours
            if name not in self._loaded:
                self._loaded[name] = load()
            return cast(Model, self._loaded[name])
