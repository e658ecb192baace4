"""Where the encoder is kept. The server asks this before NumPy has loaded."""

from pathlib import Path

from platformdirs import user_cache_path

EDITION = "labse-1"
"""Vectors of different editions cannot be compared. It names the prepared folder too."""


def encoder_folder() -> Path:
    return user_cache_path("oletalk") / EDITION
