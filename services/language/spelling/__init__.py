"""Spelling variants: `Speller` applies them, and `groups` and `traffic` find them in messages."""

from services.language.spelling.speller import Speller

__all__ = ["Speller"]
