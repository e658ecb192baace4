"""A pack: one versioned set of trained models, held as arrays and JSON and never as pickles.

It is a folder, or a zip archive of that folder, with `manifest.json` and one `.npz` file per part.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from services.language.errors import Refusal

FORMAT = 1
STARTER_FOLDER = Path(__file__).with_name("starter")
MAX_PART_BYTES = 500_000_000
_MANIFEST = "manifest.json"
_DATA = "data.json"


class DamagedPack(Refusal):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The language pack is damaged ({cause}). Reinstall Oletalk, or roll the pack back.")


@dataclass(frozen=True)
class Part:
    """One trained model. `sources` goes into the manifest."""

    arrays: Mapping[str, NDArray[Any]]
    data: Mapping[str, Any] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        data = np.frombuffer(json.dumps(self.data, ensure_ascii=False).encode(), np.uint8)
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, **self.arrays, **{_DATA: data})
        return file.getvalue()


class Pack:
    """Parts are read only when asked for, so a process pays for the models that it runs."""

    def __init__(self, entries: Mapping[str, Any], read: Callable[[str], bytes]) -> None:
        self.entries = entries
        self._read = read
        digests = "".join(entries[name]["sha256"] for name in sorted(entries))
        self.version = hashlib.sha256(digests.encode()).hexdigest()[:12]

    @classmethod
    def starter(cls) -> Self:
        return cls.from_folder(STARTER_FOLDER)

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        return cls._open(lambda name: (folder / name).read_bytes())

    @classmethod
    def from_bytes(cls, archive: bytes) -> Self:
        @_reading("its archive")
        def read(name: str) -> bytes:
            return _opened(archive).read(name)

        return cls._open(read)

    @classmethod
    def _open(cls, read: Callable[[str], bytes]) -> Self:
        with _reading("its manifest"):
            manifest = json.loads(read(_MANIFEST))
            if manifest["format"] > FORMAT:
                raise Refusal("This language pack was made by a newer Oletalk. Upgrade Oletalk to use it.")
            return cls(manifest["parts"], read)

    def __contains__(self, name: str) -> bool:
        return name in self.entries

    def part(self, name: str) -> Part:
        content = self.content(name)
        with _reading(f"its {name} model"):
            _opened(content).close()
            with np.load(io.BytesIO(content), allow_pickle=False) as file:
                arrays = dict(file)
            return Part(arrays, json.loads(arrays.pop(_DATA).tobytes()), self.entries[name]["sources"])

    def with_parts(self, parts: Mapping[str, Part]) -> "Pack":
        """A new pack in which these parts are added or replaced."""
        files = {f"{name}.npz": part.to_bytes() for name, part in parts.items()}
        entries = {
            name: {"sha256": _digest(files[f"{name}.npz"]), "sources": part.sources}
            for name, part in parts.items()
        }
        return Pack({**self.entries, **entries}, lambda name: files.get(name) or self._read(name))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self._files().items():
            draft = folder / f"{name}.new"
            draft.write_bytes(content)
            draft.replace(folder / name)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in self._files().items():
                archive.writestr(name, content)
        return file.getvalue()

    def _files(self) -> dict[str, bytes]:
        manifest = {"format": FORMAT, "version": self.version, "parts": self.entries}
        parts = {f"{name}.npz": self.content(name) for name in self.entries}
        return parts | {_MANIFEST: json.dumps(manifest, indent=1, sort_keys=True).encode() + b"\n"}

    def content(self, name: str) -> bytes:
        try:
            content = self._read(f"{name}.npz")
            if _digest(content) != self.entries[name]["sha256"]:
                raise DamagedPack(f"its {name} model does not match the manifest")
        except (OSError, KeyError) as error:
            raise DamagedPack(f"its {name} model cannot be read") from error
        return content


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # zipfile, JSON and NumPy have a dozen errors for damage between them
        raise DamagedPack(f"{what} cannot be read") from error


def _opened(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_PART_BYTES:
        raise DamagedPack(f"it inflates past {MAX_PART_BYTES // 10**6} MB")
    return archive


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
