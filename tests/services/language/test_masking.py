import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.masking.rules import masked, without_split_number

quick = settings(max_examples=200, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("call 0712345678 now", "call <phone> now"),
        ("nipigie +254 712 345 678.", "nipigie <phone>."),
        ("(868) 555-0142 or 555 0142", "<phone> or <phone>"),
        ("0 7 1 2 3 4 5 6 7 8", "<phone>"),
        ("namba0712345678pls", "namba<phone>pls"),
        ("٠٧١٢٣٤٥٦٧٨", "<phone>"),
        ("mail Some.One+x@example.co.ke!", "mail <email>!"),
        ("insta @some_one.254 ok", "insta <handle> ok"),
        ("see https://example.org/a?b=1, or www.example.org.", "see <link>, or <link>."),
        ("wa.me/254712345678", "<link>"),
        ("receipt QGH7K2L9XZ, passport AK1234567", "receipt <id>, passport <id>"),
        ("My name is Testa Personn and I am 16", "My name is <name> and I am 16"),
        ("naitwa testa niko na swali", "naitwa <name> niko na swali"),
        ("Jina langu ni Testa", "Jina langu ni <name>"),
        ("mi name Testa", "mi name <name>"),
        ("mera naam testa hai", "mera naam <name> hai"),
        ("Orúkọ mi ni Tẹ́stà", "Orúkọ mi ni <name>"),
        ("aha m bụ Testa", "aha m bụ <name>"),
        ("sunana Testa", "sunana <name>"),
        ("mwen rele Testa", "mwen rele <name>"),
        ("2345:6789:0123", "<phone>"),
        ("0700 000/001", "<phone>"),
        ("254,700,000,001", "<phone>"),
        ("ATXid_254700000001", "ATXid_<phone>"),
        ("sent TABCDE1FGH today", "sent <id> today"),
        ("tabcde1fgh confirmed, mpesa code is tabcdefgh1", "<id> confirmed, mpesa code is <id>"),
        ("pay testa.p@okbank or 9000000001@ybl", "pay <id> or <id>"),
        ("pan ABCDE1234F, abcde1234f", "pan <id>, <id>"),
        ("DOB: 12/03/2014", "DOB: <date>"),
        ("I was born on 3rd March 2011.", "I was born on <date>."),
        ("nilizaliwa tarehe 3-4-11", "nilizaliwa tarehe <date>"),
        ("female, 12.03.1998, March 3, 2004", "female, <date>, <date>"),
    ],
)
def test_details_are_masked(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I am 16 and it costs 1,500,000 or 2500 bob",
        "since 12/03/2024, or 2024-03-12 at 10:30",
        "see you 2moro, gr8, b4 covid19",
        "my name is not on the list",
        "I am pregnant. I'm HIV positive. I AM SCARED",
        "I am Muslim",
        "open 10:30-11:30, pay 1,000-20,000 of 100,000,000",
        "b4tomorrow",
        "am ok.come home",
        "meet @ 5 or @5pm",
    ],
)
def test_ordinary_words_and_numbers_are_kept(text):
    assert masked(text) == text


@quick
@given(st.lists(st.text(max_size=6) | st.sampled_from([" ", "my name is ", "0712 ", "@", "a.com", "x1"])))
def test_masking_again_changes_nothing(parts):
    once = masked("".join(parts))
    assert masked(once) == once


@quick
@given(
    st.lists(st.sampled_from(["", " / ", *" -./,_:*|\u2011\u200d\u2060"]), min_size=10, max_size=10),
    st.sampled_from(" :,x"),
)
def test_a_number_is_masked_however_it_is_spaced(gaps, before):
    number = "".join(digit + gap for digit, gap in zip("0712345678", gaps, strict=True))
    assert not any(map(str.isdigit, masked(f"call{before}{number}")))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (("my number is 0700 00", "0001 call me"), ("my number is <phone>", "<phone> call me")),
        (("0700 000", "the rest is 001"), ("<phone>", "the rest is <phone>")),
        (("I paid 15000", "and then 25000"), ("I paid 15000", "and then 25000")),
        (("call 0700000001", "16 years old"), ("call 0700000001", "16 years old")),
    ],
)
def test_a_number_split_over_two_texts_is_masked_in_both(texts, expected):
    assert without_split_number(*texts) == expected
