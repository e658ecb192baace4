"""Spotting messages about danger. The phrases need no pack, so they work when analysis does not."""

from services.language.danger.kinds import KINDS, Alarm
from services.language.danger.phrases import SYNTAX, DangerPhrases, starter_matcher, starter_phrases

__all__ = ["KINDS", "SYNTAX", "Alarm", "DangerPhrases", "starter_matcher", "starter_phrases"]
