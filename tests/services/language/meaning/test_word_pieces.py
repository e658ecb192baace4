import pytest

from services.language.meaning.word_pieces import WordPieces

PIECES = ["[CLS]", "[SEP]", "[UNK]", "ab", "a", "##b", "##bb", "ni", "nime", "##choka", "!"]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("nimechoka!", ["nime", "##choka", "!"]),
        ("abbb ni", ["ab", "##bb", "ni"]),
        ("nimex a", ["[UNK]", "a"]),
        ("扡", ["[UNK]"]),  # it has the bytes of "ab" inside Python
        ("a " * 20, ["a"] * 6),
    ],
)
def test_a_word_is_cut_into_its_longest_known_pieces(text, pieces):
    assert [PIECES[number] for number in WordPieces(PIECES).tokens(text, 8)] == ["[CLS]", *pieces, "[SEP]"]
