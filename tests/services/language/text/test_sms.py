import pytest

from services.language.text.sms import cheaper, sms_cost


@pytest.mark.parametrize(
    ("text", "parts", "encoding"),
    [
        ("", 0, "GSM-7"),
        ("a" * 100 + "'", 1, "GSM-7"),
        ("a" * 100 + "’", 2, "UCS-2"),
        ("]" * 81, 2, "GSM-7"),
        ("]" * 68 + "😀", 1, "UCS-2"),
        ("a" * 306, 2, "GSM-7"),
        ("a" * 152 + "€" + "a" * 152, 3, "GSM-7"),
    ],
)
def test_parts(text, parts, encoding):
    assert sms_cost(text)[:2] == (parts, encoding)


def test_plain_quotes_are_offered_only_when_they_bring_back_the_cheap_encoding():
    assert cheaper("don’t – “ok”") == 'don\'t - "ok"'
    assert cheaper("don’t 😀") is None
    assert cheaper("don't") is None
