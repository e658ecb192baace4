"""The sentence encoder that the word vectors are distilled from. It is needed only to build them."""

from collections.abc import Sequence

import numpy as np

from services.language.errors import Refusal
from services.language.ml.features import Floats

MODEL = "Xenova/all-MiniLM-L6-v2"
_BATCH = 64
_MAX_PIECES = 64


def encoded(texts: Sequence[str]) -> Floats:
    """A vector of length one for each text."""
    try:
        from huggingface_hub import hf_hub_download
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer
    except ImportError as error:
        raise Refusal(f"Building word vectors needs {error.name}. Install oletalk[build-pack].") from error

    options = SessionOptions()
    options.intra_op_num_threads = 1
    session = InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options)
    tokeniser = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokeniser.no_padding()
    tokeniser.enable_truncation(_MAX_PIECES)
    pieces = [tokeniser.encode(text).ids for text in texts]
    lengths = np.array([len(ids) for ids in pieces])
    vectors = np.empty((len(texts), session.get_outputs()[0].shape[-1]), np.float32)
    for length in np.unique(lengths):  # texts of one length need no padding
        alike = np.flatnonzero(lengths == length)
        for batch in np.split(alike, range(_BATCH, len(alike), _BATCH)):
            ids = np.array([pieces[n] for n in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
            vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
