"""LaBSE, the sentence encoder, run from the folder that `installation` prepares."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from services.language.errors import Refusal
from services.language.meaning.word_pieces import WordPieces, pieces_in
from services.language.ml.features import Floats, unit
from services.language.text.characters import normal_form

DIMENSIONS = 768
MAX_TOKENS = 128
INPUT = "embeddings"
NETWORK, PIECES, TABLE = "network.onnx", "pieces.txt", "table.bin"
TABLE_ROW = np.dtype([("scale", "<f4"), ("levels", "i1", DIMENSIONS)])
_MAX_CHARACTERS = 2000
_TOKENS_AT_ONCE = 192
_YORUBA_MARKS = re.compile("\u0323|[aioun]\u0301|[in]\u0300", re.IGNORECASE)
"""Neither Haitian nor French has these."""
_TONES = re.compile("[\u0300\u0301\u0304]")


def without_tones(text: str) -> str:
    """LaBSE knows Yorùbá with the dots below its letters, but reads it far worse with the tones above."""
    parts = normal_form("NFD", text)
    return normal_form("NFC", _TONES.sub("", parts) if _YORUBA_MARKS.search(parts) else parts)


class DamagedEncoder(Refusal):
    def __init__(self, cause: object) -> None:
        super().__init__(f"The encoder is damaged ({cause}). Run `oletalk encoder install` again.")


class Encoder:
    """It works on one core. Threads may share it."""

    def __init__(self, folder: Path) -> None:
        from onnxruntime import GraphOptimizationLevel, InferenceSession, SessionOptions

        options = SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        # The higher levels fuse in a layer normalisation that is several times slower.
        options.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_BASIC
        self.folder = folder
        try:
            self.pieces = WordPieces(pieces_in(folder / PIECES))
            self._session = InferenceSession(folder / NETWORK, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            raise DamagedEncoder("it cannot be loaded") from error

    def encode(self, texts: Sequence[str]) -> Floats:
        """A row of length one for each text. Give it the text as typed: capitals and marks help."""
        tokens = [self.pieces.tokens(without_tones(text[:_MAX_CHARACTERS]), MAX_TOKENS) for text in texts]
        by_length = defaultdict(list)
        for number, row in enumerate(tokens):
            by_length[len(row)].append(number)
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        for length, numbers in by_length.items():  # texts of one length need no padding
            size = max(_TOKENS_AT_ONCE // length, 1)
            for batch in (numbers[start : start + size] for start in range(0, len(numbers), size)):
                embeddings = self.embeddings([token for number in batch for token in tokens[number]])
                [found] = self._session.run(None, {INPUT: embeddings.reshape(len(batch), length, -1)})
                vectors[batch] = unit(found[:, 0])
        return vectors

    def embeddings(self, tokens: Sequence[int]) -> Floats:
        """The tokens' rows of the table. They are read, as mapped pages would count towards memory."""
        rows = np.empty(len(tokens), TABLE_ROW)
        with (self.folder / TABLE).open("rb", buffering=0) as table:
            for place, token in enumerate(tokens):
                table.seek(token * TABLE_ROW.itemsize)
                if table.readinto(rows[place : place + 1].data) < TABLE_ROW.itemsize:
                    raise DamagedEncoder(f"{TABLE} is cut short")
        embeddings: Floats = rows["levels"] * rows["scale"][:, None]
        return embeddings
