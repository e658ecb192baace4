import bz2
import gzip
import random
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("gensim")

from services.language.embeddings import corpus
from services.language.embeddings.evaluation import read_analogies, read_pairs, score_analogies, score_pairs
from services.language.embeddings.vectors import Vectors
from services.language.embeddings.wikipedia import sentences_in
from services.language.errors import Refusal
from services.language.text.characters import folded
from tests.commands import answers, oletalk
from tests.files import damaged

QUICK = "--dimensions 16 --epochs 20 --workers 1"
TOPICS = [["mango", "guava", "pawpaw", "ọsàn", "banana"], ["lorry", "matatu", "train", "ọkọ̀", "bicycle"]]
ARTICLE = """{{Infobox|orukọ=templated}}
== Heading of the section ==
'''Ìbàdàn''' jẹ́ [[ìlú ńlá|ìlú]] kan ní [[Nàìjíríà]] tí àwọn ènìyàn ń gbé.<ref>A footnote of many words</ref>
[[Fáìlì:Oja.jpg|thumb|A [[caption]] with several words]] Àwọn ọmọ ń lọ sí ilé ìwé ní àárọ̀ &amp; ní ọ̀sán.
{| class="wikitable"
| one cell of a table
|}
The city is one of the largest in the whole country.
[[Ẹ̀ka:Àwọn ìlú]]"""


def embeddings(arguments):
    return answers(f"embeddings {arguments}")


def saved_words(path="vectors.txt"):
    return {line.split()[0] for line in Path(path).read_text().splitlines()[1:]}


def dump(*pages):
    body = "".join(
        f"<page><title>T</title><ns>{space}</ns><id>1</id><revision><text>{escape(text)}</text></revision></page>"
        for space, text in pages
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{body}</mediawiki>'.encode()


@pytest.fixture(autouse=True)
def texts():
    chance = random.Random(0)
    lines = (" ".join(chance.choices(chance.choice(TOPICS), k=12)) for _ in range(1500))
    Path("texts.txt").write_text("\n".join(lines))


@pytest.mark.parametrize("method", ["word2vec", "subword"])
def test_neighbours_share_a_topic_and_only_subwords_place_a_new_word(method):
    known, new = embeddings(f"texts.txt --method {method} --near Mango --near matatus --limit 4 {QUICK}")
    assert set(known["neighbours"]) == {"guava", "pawpaw", "osan", "banana"}
    assert known["similarities"] == sorted(known["similarities"], reverse=True)
    assert (known["seen"], new["seen"]) == (True, False)
    assert len(new["neighbours"]) == (4 if method == "subword" else 0)


def test_saved_vectors_keep_their_marks_and_give_the_same_answers():
    trained = embeddings(f"texts.txt --marks --near ọkọ̀ --save vectors.txt {QUICK}")
    assert {"ọsàn", "ọkọ̀"} < saved_words()
    assert embeddings("--load vectors.txt --marks --near ọkọ̀") == trained
    assert embeddings(f"texts.txt --marks --near ọkọ̀ {QUICK}") == trained


def test_scores_count_only_what_the_vectors_cover():
    Path("vectors.txt").write_text("5 3\nman 1 0 0\nking 1 1 0\nwoman 0 0 1\nqueen 0 1 1\nrock -1 -1 -1\n")
    Path("analogies.txt").write_text(
        ": royal\nMan King woman quéen\nman king woman rock\nman king boy prince\n"
    )
    Path("pairs.tsv").write_text("# rated\nman\tking\t9\nman\twoman\t5\nking queen\trock\t1\nman\tboy\t8\n")
    assert embeddings("--load vectors.txt --analogies analogies.txt --wordsim pairs.tsv") == [
        {"test": "analogies", "score": 50, "coverage": 66.7, "covered": 2, "items": 3},
        {"test": "wordsim", "score": 100, "coverage": 75, "covered": 3, "items": 4},
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Word 1,Word 2,Human (mean)\r\nman,king,9.5\r\nice cream,rock,1\r\n",
        '\ufeff"man";"king";"9,5";\n;;;\n"ice cream";"rock";"1";\n',
        "man king 9.5\n\nice cream\trock\t1e0",
    ],
)
def test_pairs_are_read_as_they_are_published_and_as_spreadsheets_save_them(content):
    Path("pairs.csv").write_text(content)
    assert read_pairs(Path("pairs.csv"), False) == [(["man"], ["king"], 9.5), (["ice", "cream"], ["rock"], 1)]


def test_damaged_vectors_and_test_sets_give_a_score_or_a_refusal():
    chance, outcomes = random.Random(0), set()
    sound = {
        "vectors.txt": "4 2\nman 1 0\nking 1 1\nwoman 0 1\nqueen -1 2\n",
        "analogies.txt": ": royal\nman king woman queen\nking man queen woman\n",
        "pairs.tsv": "man\tking\t9\nman\twoman\t5.5\nking queen\tman\t1\n",
    }
    for _ in range(400):
        victim = chance.choice(list(sound))
        for name, content in sound.items():
            Path(name).write_bytes(damaged(content, chance) if name == victim else content.encode())
        try:
            vectors = Vectors.load(Path("vectors.txt"))
            outcomes.add(score_analogies(vectors, read_analogies(Path("analogies.txt"), False)).covered)
            assert abs(score_pairs(vectors, read_pairs(Path("pairs.tsv"), False)).score or 0) <= 100
        except Refusal:
            outcomes.add("refused")
    assert outcomes >= {"refused", 0, 1, 2}


def test_a_dump_gives_its_prose_without_markup():
    Path("wiki.xml").write_bytes(
        dump((0, ARTICLE), (1, "Talk about the page goes here"), (0, "#REDIRECT [[A b c d]]"))
    )
    assert [" ".join(sentence.split()) for sentence in sentences_in(Path("wiki.xml"))] == [
        "Ìbàdàn jẹ́ ìlú kan ní Nàìjíríà tí àwọn ènìyàn ń gbé.",
        "Àwọn ọmọ ń lọ sí ilé ìwé ní àárọ̀ & ní ọ̀sán.",
        "The city is one of the largest in the whole country.",
    ]


def test_foreign_passages_of_a_dump_are_left_out():
    Path("wiki.xml.bz2").write_bytes(bz2.compress(dump(*[(0, ARTICLE)] * 3)))
    embeddings(f"wiki.xml.bz2 --save vectors.txt {QUICK}")
    assert "ibadan" in saved_words()
    assert "largest" not in saved_words()
    embeddings(f"wiki.xml.bz2 --variety eng --save vectors.txt {QUICK}")
    assert "largest" in saved_words()


def test_a_text_past_the_limit_is_cut_short_and_says_so(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_WORDS", 1205)
    assert "first 1,200 words" in oletalk(f"embeddings texts.txt {QUICK}").stderr


@pytest.mark.parametrize(
    ("arguments", "content", "advice"),
    [
        ("bad.txt", b"too few words", "--min-count"),
        ("bad.xml", b"<html><p>Not found</p></html>", "not a whole MediaWiki dump"),
        ("bad.xml", b"", "not a whole MediaWiki dump"),
        ("bad.xml.bz2", bz2.compress(dump((0, ARTICLE)))[:-40], "not a whole MediaWiki dump"),
        ("bad.xml.bz2", b"plain text", "cannot be read"),
        ("texts.txt --analogies bad.txt", b": s\na b c\n", "line 2"),
        ("texts.txt --analogies bad.txt", b": only a heading\n", "nothing to score"),
        ("texts.txt --wordsim bad.txt", b"a\tb\tnan\n", "line 1"),
        ("texts.txt --wordsim bad.txt", b"\xff\xfea\x00", "not UTF-8"),
        ("--load bad.txt", b"3 2\na 1\n", "word2vec's text format"),
        ("--load bad.txt", b"0 0\n", "word2vec's text format"),
        ("--load bad.txt", b"900000000 2\na 1 2\n", "too many"),
        ("--load bad.gz", gzip.compress(b"", mtime=0)[:10] + b"\xff" * 20, "word2vec's text format"),
        ("texts.txt --save bad.txt/v", b"", "cannot be written"),
        ("bad.txt --variety trini", b"words", "trf"),
        ("bad.txt --load vectors.txt", b"", "trains nothing"),
    ],
)
def test_bad_input_is_refused_with_advice(arguments, content, advice):
    Path(next(word for word in arguments.split() if word.startswith("bad")).split("/")[0]).write_bytes(
        content
    )
    with pytest.raises(Refusal, match=advice):
        embeddings(arguments)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.sampled_from(["Ọ̀", "e\u0323", " ", "’", "@a", "<phone>", "0712", "-"]) | st.text(max_size=3))
)
def test_the_words_are_the_same_with_marks_and_without(bits):
    text = "".join(bits)
    bare = corpus.words_of(text, marks=False)
    assert bare == [folded(word) for word in corpus.words_of(text, marks=True)]
    assert all(word.split() == [word] and not word.isdigit() and word[0] not in "@<" for word in bare)
