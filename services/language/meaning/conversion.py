"""Turning LaBSE's published files into the encoder's, a little at a time so that it takes little memory."""

from functools import partial
from pathlib import Path

import numpy as np
import onnx
import regex
from safetensors import safe_open

from services.language.meaning.download import PROJECTION, VOCABULARY, WEIGHTS, Progress
from services.language.meaning.encoder import NETWORK, PIECES, TABLE, TABLE_ROW
from services.language.meaning.network import network, quantised
from services.language.meaning.word_pieces import CONTINUES, pieces_in
from services.language.ml.features import Floats

# Pieces are dropped by script, never by rarity: `condom` is among the rarest.
_KEPT = regex.compile(r"[\p{Latin}\p{Common}\p{Inherited}\p{Arabic}\p{Devanagari}\p{Ethiopic}]+|.")
_ROWS_AT_ONCE = 4096
_NETWORK_WEIGHTS = "network.weights"


def convert(source: Path, target: Path, progress: Progress) -> None:
    pieces = [*pieces_in(source / VOCABULARY.name)]
    kept = np.array([bool(_KEPT.fullmatch(piece.removeprefix(CONTINUES))) for piece in pieces])
    (target / PIECES).write_bytes("".join(f"{pieces[n]}\n" for n in np.flatnonzero(kept)).encode())
    with (target / TABLE).open("wb") as table:
        for start in range(0, len(kept), _ROWS_AT_ONCE):
            some = slice(start, min(start + _ROWS_AT_ONCE, len(kept)))
            embeddings = _weight(source, "embeddings.word_embeddings.weight", some)[kept[some]]
            rows = np.empty(len(embeddings), TABLE_ROW)
            rows["levels"], rows["scale"] = quantised(embeddings)
            table.write(rows.tobytes())
            progress("Preparing the encoder", some.stop, len(kept))
    # With its weights in a file apart, the network loads without a second copy of them.
    model = network(partial(_weight, source))
    (target / _NETWORK_WEIGHTS).touch()  # ONNX would make it readable by its owner alone
    onnx.save(model, target / NETWORK, save_as_external_data=True, location=_NETWORK_WEIGHTS)


def _weight(source: Path, name: str, rows: slice = slice(None)) -> Floats:
    """The file is opened anew each time, as the pages that were read stay in memory until it is closed."""
    file = PROJECTION if name.startswith("linear.") else WEIGHTS
    with safe_open(source / file.name, "numpy") as tensors:
        values: Floats = tensors.get_slice(name)[rows]
    return values
