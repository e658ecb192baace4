"""spaCy's entity recogniser on a small network, and its weights as plain arrays."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from spacy.ml.models import MaxoutWindowEncoder, build_tb_parser_model
from spacy.pipeline import EntityRecognizer
from spacy.tokens import Doc
from spacy.vocab import Vocab
from thinc.api import LayerNorm, Model, chain, with_array

from services.language.masking.words import ROWS, Features
from services.language.ml.features import Arrays

LABELS = ("name", "address", "workplace")
_WIDTH, _DEPTH, _HIDDEN = 64, 3, 48
_FEATURES = "features"


def blank() -> EntityRecognizer:
    embedding: Model[Any, Any] = Model("embedding", _embed, params={"E": None}, init=_start_embedding)
    reader: Model[Any, Any] = Model("features", lambda _, docs, is_train: (_features(docs), lambda _: []))
    encoder = MaxoutWindowEncoder(_WIDTH, window_size=1, maxout_pieces=2, depth=_DEPTH)
    tok2vec: Model[Any, Any] = chain(reader, with_array(chain(embedding, LayerNorm(_WIDTH))), encoder)
    model = build_tb_parser_model(tok2vec, "ner", False, _HIDDEN, maxout_pieces=2, use_upper=True)
    recogniser = EntityRecognizer(Vocab(), model)
    recogniser.moves.initialize_actions(recogniser.moves.get_actions(entity_types=LABELS))
    model.attrs["resize_output"](model, recogniser.moves.n_moves)
    model.initialize(X=[doc_of(recogniser.vocab, np.zeros((1, 1), np.uint32))])
    return recogniser


def doc_of(vocab: Vocab, features: Features) -> Doc:
    """It holds features and no words, since a vocabulary would keep every word that it met."""
    return Doc(vocab, words=["_"] * len(features), user_data={_FEATURES: features})


def saved(recogniser: EntityRecognizer) -> Arrays:
    return {key: node.get_param(name).astype(np.float16) for key, node, name in _parameters(recogniser)}


def loaded(arrays: Arrays, eagerness: float) -> EntityRecognizer:
    """`eagerness` is taken from the score for leaving a word alone."""
    recogniser = blank()
    for key, node, name in _parameters(recogniser):
        node.set_param(name, arrays[key].astype(np.float32))
    moves = [recogniser.moves.get_class_name(move) for move in range(recogniser.moves.n_moves)]
    recogniser.model.get_ref("upper").get_param("b")[moves.index("O")] -= eagerness
    recogniser.model.attrs["unseen_classes"].clear()
    return recogniser


def _parameters(recogniser: EntityRecognizer) -> Iterator[tuple[str, Any, str]]:
    nodes = (node for node in recogniser.model.walk() if node.param_names)
    for number, node in enumerate(nodes):
        for name in node.param_names:
            yield f"layer{number}_{name}", node, name


def _features(docs: list[Doc]) -> list[Features]:
    return [doc.user_data[_FEATURES] for doc in docs]


def _start_embedding(model: Model[Any, Any], X: object = None, Y: object = None) -> None:  # noqa: N803
    table: Any = np.random.default_rng(0).standard_normal((ROWS, _WIDTH), np.float32) * 0.02
    model.set_param("E", table)


def _embed(model: Model[Any, Any], rows: Any, is_train: bool) -> tuple[Any, Callable[[Any], Any]]:
    """Sums each word's rows, which is far cheaper than spaCy's own way of joining and mixing them."""
    table: Any = model.get_param("E")

    def backward(gradients: Any) -> Any:
        gradient = np.zeros_like(table)
        for column in rows.T:
            model.ops.scatter_add(gradient, column.astype(np.int32), gradients)
        model.inc_grad("E", gradient)
        return np.zeros(rows.shape, np.float32)

    return model.ops.gather_add(table, rows), backward
