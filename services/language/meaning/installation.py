"""Installing the encoder, and loading it once it is checked."""

import json
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from services.language.errors import Refusal
from services.language.meaning import download
from services.language.meaning.encoder import DamagedEncoder, Encoder

PREPARED_BYTES = 360_000_000
MEMORY_BYTES = 230_000_000
_DIGESTS = "digests.json"


def load(folder: Path) -> Encoder:
    verify(folder)
    return Encoder(folder)


def is_sound(folder: Path) -> bool:
    try:
        load(folder)
    except DamagedEncoder:
        return False
    return True


def verify(folder: Path) -> None:
    """Damaged weights would load, and give wrong vectors without a sign."""
    try:
        intact = json.loads((folder / _DIGESTS).read_bytes()) == _digests(folder)
    except (OSError, ValueError) as error:
        raise DamagedEncoder("its files cannot be read") from error
    if not intact:
        raise DamagedEncoder("its files have changed")


def install(folder: Path, progress: download.Progress, source: Path | None = None) -> None:
    """From `source`, a copy of the published model, or else from the hub. It appears whole or not at all."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock", blocking=False):
            _install(folder, progress, source)
    except Timeout:
        raise Refusal("The encoder is being installed already. Wait for that to finish.") from None
    except OSError as error:
        raise Refusal(f"The encoder cannot be installed in {folder.parent} ({error}).") from error


def _install(folder: Path, progress: download.Progress, source: Path | None) -> None:
    from services.language.meaning.conversion import convert

    fetched, draft = Path(f"{folder}.download"), Path(f"{folder}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    to_fetch = 0 if source else download.DOWNLOAD_BYTES - sum(p.stat().st_size for p in fetched.rglob("*"))
    if shutil.disk_usage(folder.parent).free < (needed := to_fetch + PREPARED_BYTES):
        raise Refusal(f"The encoder needs {needed / 1e9:.1f} GB of free space in {folder.parent}.")
    if source:
        download.check(source)
    else:
        download.download(fetched, progress)
    draft.mkdir()
    convert(source or fetched, draft, progress)
    (draft / _DIGESTS).write_text(json.dumps(_digests(draft)))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    shutil.rmtree(fetched, ignore_errors=True)


def _digests(folder: Path) -> dict[str, str]:
    return {path.name: download.digest_of(path) for path in folder.iterdir() if path.name != _DIGESTS}
