import json
import zlib

import numpy as np

from services.language.data import written
from services.language.meaning.lexicon import Lexicon
from services.language.ml.terms import forms_of
from services.language.pack import Pack
from services.language.recipes import meanings
from services.language.recipes.corpora import Corpora
from services.language.varieties import STARTER_VARIETIES


def encoded(texts):
    """An encoder for which every word is unrelated to every other."""
    seeds = ([zlib.crc32(word.encode()) for word in text.split()] for text in texts)
    vectors = np.array([sum(np.random.default_rng(seed).normal(size=160) for seed in row) for row in seeds])
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def test_built_vectors_carry_an_english_meaning_to_glossed_words(tmp_path, monkeypatch):
    monkeypatch.setattr(meanings, "encoded", encoded)
    monkeypatch.setattr(meanings, "_LISTED_WORDS", 3000)
    rows = [{"text": f"ni zzz{code}", "variety": code} for code in STARTER_VARIETIES if code != "eng"]
    rows += [{"text": f"the old {word} is here", "variety": "eng"} for word in ("car", "house", "dog")]
    files = dict.fromkeys(["variety/train", "typing/train", "sentiment/train"], rows)
    for name, content in (files | {"variety/lexicon": [{"text": "zogo", "english": "Money."}]}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        lines = (json.dumps(row | {"source": "made up"}) for row in content)
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))

    lexicon = Lexicon(Pack.starter().with_parts(meanings.build(Corpora(tmp_path), Pack.starter())))
    bags = lexicon.bags(["money", "ni pesa", "zogo", "test", "walipimwa", "qqqj"])
    vectors, known = lexicon.english_meanings(bags)
    assert known.tolist() == [1, 1, 1, 1, 1, 0]
    assert ((vectors @ vectors[0]) > 0.9).tolist() == [True, True, True, False, False, False]
    assert vectors[3] @ vectors[4] > 0.9


def test_every_written_gloss_is_spelt_as_messages_are_read_and_has_a_vector():
    lexicon = Lexicon(Pack.starter())
    pairs = [
        pair.split("=")
        for file in written("meanings.toml").values()
        for pair in file.get("glosses", "").split()
    ]
    words = [word.replace("-", "wali") for spellings, _ in pairs for word in spellings.split(",")]
    assert [word for word in words if forms_of(word) != [word]] == []
    known = lexicon.meanings(lexicon.bags(words)).known
    assert [word for word, share in zip(words, known, strict=True) if not share] == []
