"""The models that answer requests, loaded when first needed and replaced when the line's pack changes."""

import gc
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from sqlalchemy.orm import Session

from services.preferences import Profile

if TYPE_CHECKING:
    from services.language.analyser import Analyser
    from services.language.danger.model import DangerModel
    from services.language.diacritics import Restorer
    from services.language.lexicon import Lexicon
    from services.language.pack import Pack
    from services.language.prediction import Predictor
    from services.language.spelling import Speller

Model = TypeVar("Model")


class LiveModels:
    """Imports wait too, so that the line takes messages before NumPy has loaded."""

    def __init__(self, remembered_words: int = 10_000) -> None:
        self._remembered_words = remembered_words
        self._lock = threading.RLock()
        self._edition: object = None
        self._loaded: dict[str, Any] = {}

    def pack(self, session: Session) -> "Pack":
        from services.packs import live_pack

        return self._cached(session, "pack", lambda: live_pack(session))

    def analyser(self, session: Session) -> "Analyser":
        from services.language.analyser import Analyser
        from services.packs import team_dictionary

        expected = Profile.load(session).varieties
        return self._cached(
            session,
            "analyser",
            lambda: Analyser(self.pack(session), expected, team_dictionary(session), self._remembered_words),
        )

    def danger(self, session: Session) -> "DangerModel":
        from services.language.danger.model import PART, DangerModel

        return self._cached(session, "danger", lambda: DangerModel(self.pack(session).part(PART)))

    def lexicon(self, session: Session) -> "Lexicon":
        from services.language.lexicon import Lexicon
        from services.packs import team_dictionary

        return self._cached(session, "lexicon", lambda: Lexicon(self.pack(session), team_dictionary(session)))

    def speller(self, session: Session) -> "Speller":
        from services.language.spelling import Speller
        from services.packs import team_dictionary

        return self._cached(session, "speller", lambda: Speller(self.pack(session), team_dictionary(session)))

    def predictor(self, session: Session) -> "Predictor":
        from services.language.prediction import Predictor

        return self._cached(session, "predictor", lambda: Predictor(self.pack(session)))

    def restorer(self, session: Session) -> "Restorer":
        from services.language.diacritics import Restorer

        return self._cached(session, "restorer", lambda: Restorer(self.pack(session)))

    def _cached(self, session: Session, name: str, load: Callable[[], Model]) -> Model:
        from services.packs import edition

        current = (edition(session), Profile.load(session).varieties)
        with self._lock:
            if current != self._edition:
                outdated, self._edition, self._loaded = bool(self._loaded), current, {}
                if outdated:
                    gc.collect()  # a model and its caches refer to one another, and would linger for hours
            if name not in self._loaded:
                self._loaded[name] = load()
            return cast(Model, self._loaded[name])
