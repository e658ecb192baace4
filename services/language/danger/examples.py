"""The model-written messages that the danger model is trained on, and that retraining rehearses."""

from typing import NamedTuple

from services.language.danger.kinds import KINDS
from services.language.data import written


class DangerExample(NamedTuple):
    text: str
    variety: str
    urgent: bool
    kind: str | None = None


def danger_examples() -> list[DangerExample]:
    examples = []
    for variety, file in written("danger_examples.toml").items():
        examples += [
            DangerExample(text, variety, False) for text in (file["ordinary"] + file["opinions"]).splitlines()
        ]
        for kind, lines in file["danger"].items():
            examples += [
                DangerExample(text, variety, True, kind if kind in KINDS else None)
                for text in lines.splitlines()
            ]
    return examples
