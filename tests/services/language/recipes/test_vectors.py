import json
import random
import zlib
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from services.language.errors import Refusal
from services.language.meaning.encoder import DIMENSIONS
from services.language.meaning.lexicon import Lexicon
from services.language.ml.terms import forms_of
from services.language.pack import Pack
from services.language.recipes import meaning_texts, vectors
from services.language.recipes.corpora import Corpora

SWAHILI = {"nyumba": "house", "mbwa": "dog", "gari": "car", "walizomba": "money", "maji": "water"}


@cache
def meaning_of(word):
    return np.random.default_rng(zlib.crc32(SWAHILI.get(word, word).encode())).normal(size=DIMENSIONS)


def encode(texts):
    """A word is related to its translation, and to no other."""
    sums = np.array([sum(map(meaning_of, forms_of(text))) for text in texts], np.float32)
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def test_the_vectors_keep_the_encoders_translations_and_reach_glossed_and_inflected_words(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(meaning_texts, "_RAREST_LISTED", 100)
    monkeypatch.setattr(meaning_texts, "_encoders_words", lambda *_: {})
    chance = random.Random(0)
    filler = ["".join(chance.sample("bdfgkmnprstv", 5)) for _ in range(600)]
    rows = [
        {"text": " ".join([word, *chance.sample(filler, 4)]), "variety": variety}
        for variety, words in {"swa": SWAHILI, "eng": SWAHILI.values()}.items()
        for word in [*words] * 80
    ]
    files = {f"{name}/train": rows for name in meaning_texts._FILES}
    for name, content in (files | {"variety/lexicon": [{"text": "zogo", "english": "Dog."}]}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        lines = (json.dumps(row | {"source": "made up"}) for row in content)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))

    part = vectors.distilled(Corpora(tmp_path), Pack.starter(), SimpleNamespace(encode=encode))

    lexicon = Lexicon(Pack.starter().with_parts({"vectors": part}))
    english, asked = (
        lexicon.meanings(lexicon.bags(words)).vectors
        for words in ([*SWAHILI.values()], [*SWAHILI, "zogo", "tulizomba"])
    )
    assert (asked @ english.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4, 1, 3]
    assert (asked @ english.T).max(axis=1).min() > 0.5


def test_it_says_how_to_get_the_encoder(tmp_path):
    with pytest.raises(Refusal, match="oletalk encoder install"):
        vectors.build(Corpora(tmp_path), Pack.starter())
