"""A second net under the phrases: linear models that know danger told of in other words.

One knows emergencies of every kind, and reads a sentence or so at a time. One knows despair as real people
write of it, and reads further. A third names the kind, and a fourth holds what a team's labels taught.
"""

import threading
from collections.abc import Sequence

import numpy as np

from services.language.danger.kinds import Alarm
from services.language.danger.passages import SHORT, Cutter, PassageReader, windows
from services.language.ml.features import Batch, Floats
from services.language.ml.linear import Linear, softmax
from services.language.pack import Part

PART = "danger"
TUNING = "lessons"  # as packs store it
CUTTERS: dict[str, Cutter] = {"emergency": PassageReader.short, "despair": PassageReader.long}
_REMEMBERED_WORDS = 60_000
_SURE_OF_THE_KIND = 0.4
_WORDS_SHOWN = 4
_DROWNING_WORDS = 48  # in a longer message, despair is also looked for a sentence or so at a time
# Fine-tuning moves every score a little. Ignoring that keeps it to messages like those that were labelled.
_LEAST_FALL, _LEAST_RISE = -1.0, 0.5


class DangerModel:
    """Threads may share it, and take turns."""

    def __init__(self, part: Part) -> None:
        self._detectors = {name: Linear.load(part.arrays, name) for name in CUTTERS}
        self._thresholds: dict[str, float] = part.data["bars"]
        self._kinds: list[str] = part.data["kinds"]
        self._kind = Linear.load(part.arrays, "kind")
        self._tuning = Linear.load(part.arrays, TUNING) if f"{TUNING}_table" in part.arrays else None
        self._lock, self._reader = threading.Lock(), PassageReader()

    def margins(self, texts: Sequence[str]) -> Floats:
        """How far each text is over its threshold. Above 0, it is flagged."""
        if not texts:
            return np.zeros(0, np.float32)
        with self._lock:
            return self._margins(self._read(texts))

    def flags(self, texts: Sequence[str]) -> list[bool]:
        return [margin > 0 for margin in self.margins(texts).tolist()]

    def explain(self, text: str) -> Alarm:
        """The kind of danger in a flagged text, and the words without which it would alarm least."""
        with self._lock:
            passages, _ = windows(self._read([text]), SHORT)
            vocabulary = self._reader.vocabulary
            worst = passages.only(self._margins(passages).argmax(axis=0, keepdims=True))
            [words] = vocabulary.messages(worst)
            distinct = [*dict.fromkeys(words)]
            without_each = ([word for word in words if word != gone] for gone in distinct)
            margins = self._margins(vocabulary.batch([words, *without_each]))
            [probabilities] = softmax(self._reader.short(worst).scores(self._kind))
        heaviest = sorted(np.argsort(margins[1:])[:_WORDS_SHOWN].tolist())
        shown = tuple(distinct[place] for place in heaviest if margins[place + 1] < margins[0])
        is_sure = probabilities.max() >= _SURE_OF_THE_KIND
        return Alarm(self._kinds[probabilities.argmax()] if is_sure else None, shown)

    def _read(self, texts: Sequence[str]) -> Batch:
        if self._reader.remembered() > _REMEMBERED_WORDS:
            self._reader.forget()
        return self._reader.read(texts)

    def _margins(self, messages: Batch) -> Floats:
        read = {name: cut(self._reader, messages) for name, cut in CUTTERS.items()}
        margins: Floats = np.max(
            [read[name].highest(linear) - self._thresholds[name] for name, linear in self._detectors.items()],
            axis=0,
        )
        if (long := messages.lengths - 1 > _DROWNING_WORDS).any():
            despair = self._reader.short(messages.only(long)).highest(self._detectors["despair"])
            margins[long] = np.maximum(margins[long], despair - self._thresholds["despair"])
        if self._tuning:
            shifts = read["emergency"].highest(self._tuning)
            margins += np.where((shifts < _LEAST_FALL) | (shifts > _LEAST_RISE), shifts, 0)
        return margins
