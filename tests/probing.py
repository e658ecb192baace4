"""How a pack does on the probe messages."""

from collections import Counter, namedtuple

from services.language.analyser import Analyser
from services.language.examples import probes

Tally = namedtuple("Tally", "right wrong")


def probe_scores(pack):
    """For `variety` and for `sentiment`, how the pack does on each starter variety's probe messages."""
    messages = probes()
    answers = Analyser(pack).analyse([probe.text for probe in messages])
    scores = {}
    for question in ("variety", "sentiment"):
        outcomes = Counter(
            (probe.variety, getattr(probe, question) == getattr(answer, question))
            for probe, answer in zip(messages, answers, strict=True)
        )
        scores[question] = {code: Tally(outcomes[code, True], outcomes[code, False]) for code, _ in outcomes}
    return scores
