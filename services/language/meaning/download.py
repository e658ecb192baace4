"""Fetching LaBSE's published files, and checking them."""

import hashlib
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

from services.language.errors import Refusal

MODEL = "sentence-transformers/LaBSE"
_REVISION = "836121a0533e5664b21c7aacc5d22951f2b8b25b"
_TIMEOUT_SECONDS = 300

Progress = Callable[[str, int, int], None]
"""Is told the name of a step, how much of it is done, and how much there is in all."""


class ModelFile(NamedTuple):
    name: str
    size: int
    sha256: str

    def is_intact_at(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_size == self.size and digest_of(path) == self.sha256


VOCABULARY = ModelFile(
    "vocab.txt", 5_220_781, "7453247caa2cf23116c1da332bec0cc1c9ef896b7803591a62ad2007b7a33c33"
)
PROJECTION = ModelFile(
    "2_Dense/model.safetensors", 2_362_528, "f866c945fa2147ce4940c8ead0b4b20af4217e0f4664bd35f41c2a0967c4fe77"
)
WEIGHTS = ModelFile(
    "model.safetensors", 1_883_734_344, "77d8e1f2dbab6eb5d3c261ce9d3dbf1e3c69e02938c95f934f94f42c22dfa31f"
)
FILES = (VOCABULARY, PROJECTION, WEIGHTS)
DOWNLOAD_BYTES = sum(file.size for file in FILES)


def digest_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def check(folder: Path) -> None:
    for file in FILES:
        if not file.is_intact_at(folder / file.name):
            raise Refusal(f"{folder / file.name} is missing, or is not the file that {MODEL} publishes.")


def download(folder: Path, progress: Progress) -> None:
    """Carries on from whatever an earlier try left in the folder, which the hub's own client does not."""
    import httpx  # 6 MB, which the encoder's process does without

    for file in FILES:
        path = folder / file.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        try:
            if path.stat().st_size < file.size:
                _fetch_the_rest(file, path, progress)
        except httpx.HTTPError as error:
            raise Refusal(f"The download stopped ({error}). Run the command again to carry on.") from error
        if not file.is_intact_at(path):
            path.unlink()
            raise Refusal(f"{file.name} was damaged on its way here. Run the command again.")


def _fetch_the_rest(file: ModelFile, path: Path, progress: Progress) -> None:
    import httpx
    from huggingface_hub import hf_hub_url

    url = hf_hub_url(MODEL, file.name, revision=_REVISION)
    headers = {"Range": f"bytes={path.stat().st_size}-", "Accept-Encoding": "identity"}
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as answer:
        answer.raise_for_status()
        # A mirror may ignore the range and send the whole file.
        with path.open("ab" if answer.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as saved:
            for chunk in answer.iter_bytes():
                saved.write(chunk)
                if saved.tell() > file.size:
                    return
                progress(f"Downloading {file.name}", saved.tell(), file.size)
