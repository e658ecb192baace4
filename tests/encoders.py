"""A tiny model in LaBSE's published form. Its vectors tell texts apart, and mean nothing."""

import string

import numpy as np
from safetensors.numpy import save_file

from services.language.meaning import download, network
from services.language.meaning.encoder import DIMENSIONS, MAX_TOKENS

_LETTERS = string.ascii_letters + string.digits
PIECES = ["[UNK]", "[CLS]", "[SEP]", "привет", *_LETTERS, *(f"##{letter}" for letter in _LETTERS)]
_INNER = 8


def publish(folder):
    chance = np.random.default_rng(0)

    def noise(*shape):
        return chance.normal(size=shape).astype(np.float32) / 10

    def dense(name, outputs=DIMENSIONS, inputs=DIMENSIONS):
        return {f"{name}.weight": noise(outputs, inputs), f"{name}.bias": noise(outputs)}

    layer = "encoder.layer.0"
    weights = dense(f"{layer}.intermediate.dense", outputs=_INNER) | dense(
        f"{layer}.output.dense", inputs=_INNER
    )
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        weights |= dense(f"{layer}.attention.{name}")
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        weights |= {
            f"{name}.LayerNorm.weight": 1 + noise(DIMENSIONS),
            f"{name}.LayerNorm.bias": noise(DIMENSIONS),
        }
    for name, rows in (("word", len(PIECES)), ("position", MAX_TOKENS), ("token_type", 2)):
        weights[f"embeddings.{name}_embeddings.weight"] = noise(rows, DIMENSIONS)
    (folder / download.PROJECTION.name).parent.mkdir(parents=True)
    save_file(weights, folder / download.WEIGHTS.name)
    save_file(dense("linear"), folder / download.PROJECTION.name)
    (folder / download.VOCABULARY.name).write_text("".join(f"{piece}\n" for piece in PIECES), "utf-8")


def expect(folder, monkeypatch):
    """Have the installer take the model in this folder for LaBSE."""
    paths = {file.name: folder / file.name for file in download.FILES}
    files = [
        download.ModelFile(name, path.stat().st_size, download.digest_of(path))
        for name, path in paths.items()
    ]
    monkeypatch.setattr(download, "FILES", files)
    monkeypatch.setattr(download, "DOWNLOAD_BYTES", sum(file.size for file in files))
    monkeypatch.setattr(network, "_LAYERS", 1)
