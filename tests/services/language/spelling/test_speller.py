import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.dictionary import DictionaryEntry
from services.language.pack import Pack
from services.language.spelling import Speller
from services.language.text.profanity import is_offensive, is_slur
from services.language.text.tokens import tokens_of
from services.language.varieties import STARTER_VARIETIES

PACK = Pack.starter()
SPELLER = Speller(PACK)
VARIETIES = [*STARTER_VARIETIES, "und", "bajan"]
TEXTED = "u ur r b d n dis dat pls Pls 2day 2 4 xaxa nhi kr sooo Im LOL Lil Kim vitamin or . / : ? wokring"
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
messages = st.lists(st.sampled_from(TEXTED.split()) | st.text(max_size=12), max_size=10).map(" ".join)


def standards(tokens, variety, speller=SPELLER):
    """As the analyser asks: the whole message at once, then each token that depends on its neighbours."""
    changes = speller.changes(tokens, variety)
    return [
        changes.get(token, token) or speller.in_context(tokens, n, variety) for n, token in enumerate(tokens)
    ]


def normalised(text, variety, speller=SPELLER):
    return " ".join(standards(tokens_of(text), variety, speller))


@pytest.mark.parametrize(
    ("variety", "typed", "standard"),
    [
        ("eng", "pls txt me 2moro", "please text me tomorrow"),
        ("eng", "r u comin 2nite", "are you coming tonight"),
        ("eng", "Im sooooo tired", "I'm so tired"),
        ("hinglish", "yaar I did'nt go", "yaar I didn't go"),
        ("eng", "PLS HELP", "PLEASE HELP"),
        ("eng", "my freind is pregant", "my friend is pregnant"),
        ("eng", "where is ur clinic", "where is your clinic"),
        ("eng", "inbox ur mpesa", "inbox your mpesa"),
        ("eng", "i was late bc i missed it", "i was late because i missed it"),
        ("eng", "want 2 know , thanks 4 the help", "want to know , thanks for the help"),
        ("eng", "she is takin pills and wnts her rslts", "she is taking pills and wants her results"),
        ("eng", "bae & u", "bae & you"),
        ("sheng", "my fav", "my favourite"),
        ("sheng", "xaxa niko xawa", "sasa niko sawa"),
        ("sheng", "cjui kama 2naenda", "sijui kama tunaenda"),
        ("swa", "nixaidie tafadhali", "nisaidie tafadhali"),
        ("sheng", "cko poa , nko na shda", "siko poa , niko na shida"),
        ("swa", "Nmechoka xana", "Nimechoka sana"),
        ("swa", "ctaki , cjapata , cjiskii", "sitaki , sijapata , sijisikii"),
        ("swa", "nlienda hosptali , ntakuja kexho", "nilienda hospitali , nitakuja kesho"),
        ("swa", "nmekosa hedhi , nkapime ?", "nimekosa hedhi , nikapime ?"),
        ("swa", "naumw na tmbo , akuna dawa", "naumwa na tumbo , hakuna dawa"),
        ("sheng", "nmepost na cjacome", "nimepost na sijacome"),
        ("eng", "id like to come , ill call", "i'd like to come , i'll call"),
        ("hinglish", "mjhe kch nhi pta", "mujhe kuch nahi pata"),
        ("jam", "mi nuh like dis pls", "mi nuh like dis please"),
        ("trf", "ah doh know wat u want", "ah doh know wat you want"),
        ("und", "xaxa", "sasa"),
    ],
)
def test_spellings_are_made_standard(variety, typed, standard):
    assert normalised(typed, variety) == standard


@pytest.mark.parametrize(
    ("variety", "text"),
    [
        ("jam", "mi nuh waan guh deh wid dem"),
        ("trf", "doh tell meh dat nah"),
        ("gyn", "me na know wah yuh a seh"),
        ("pcm", "wetin dey happen na im talk sey dem don go"),
        ("yor", "ẹ káàárọ̀ ṣé dáadáa ni"),
        ("hinglish", "kya hum theek hain bhai koi baat nahi"),
        ("sheng", "i had a virus jana"),
        ("sheng", "nimepost kupush kwa mtaa na nkatha , nkirote anajam"),
        ("swa", "daktari alisema nimpeleke mtoto kliniki kupata chanjo"),
        ("swa", "maisha n magumu"),
        ("hau", "af na manta"),
        ("eng", "hahahaaa awww loool"),
    ],
)
def test_a_varietys_own_words_are_not_errors(variety, text):
    assert normalised(text, variety) == text


@pytest.mark.parametrize("variety", VARIETIES)
@pytest.mark.parametrize(
    "text",
    [
        "take 2 tablets 4 times 2kg 4pm 500mg 8hrs 5 mm 3 h 2 d form4",
        "take 2 a day , i swallowed 2 this morning , reply 2 for help , up to 4 a day , i have 2 of them",
        "colour color favourite labour centre center realise realize counselling counseling diarrhoea",
        "diarrhea anaemia anemia tumour tumor programme licence license learnt mum mom traveled canceled",
        "parth caren cortez daud mariam langat kigen bashir hamis wangeci hassan kapur",
        "hepatitis b , vitamin d , plan b",
        "id card , my id is lost , send id number , ill health , it can cause pain",
        "reply y or n",
        "tb pep prep iud",
        "ask Lil Kim , Dem Boyz , Mr Ppl",
        "https://gud.example/pls?u=2day gud.co.ke/pls @pls #2day pls@gud.example <phone>",
    ],
)
def test_names_numbers_links_and_medical_terms_are_untouched(variety, text):
    assert normalised(text, variety) == " ".join(tokens_of(text))


def test_a_search_for_a_british_or_an_american_spelling_finds_both():
    assert SPELLER.spellings("diarrhoea") == SPELLER.spellings("diarrhea") >= {"diarrhoea", "diarrhea"}
    assert "flor" not in SPELLER.spellings("flour")


def test_spellers_share_the_packs_tables():
    assert Speller(Pack.starter(), [DictionaryEntry("mresh", "sheng")]).english is SPELLER.english


def test_birth_control_is_not_because():
    assert normalised("she is on the bc pill", "eng") == "she is on the bc pill"


def test_no_table_spells_out_a_slur_or_makes_a_word_coarse():
    pairs = [pair for table in PACK.part("spelling").data["variants"].values() for pair in table.items()]
    coarse = [(word, to) for word, to in pairs if any(map(is_offensive, to.split()))]
    assert len(pairs) > 1000
    assert [word for word, to in coarse if not is_offensive(word) or any(map(is_slur, to.split()))] == []


@pytest.mark.parametrize("typed", ["niggaaaa", "niggaz", "retrad", "fagot", "biiiitch", "coolieee"])
def test_no_rule_spells_out_a_slur(typed):
    assert {SPELLER.standard(typed, variety) for variety in VARIETIES} == {typed}


def test_a_teams_dictionary_overrides_the_pack_within_its_variety():
    speller = Speller(
        PACK, [DictionaryEntry("mresh", "sheng", standard="mrembo"), DictionaryEntry("pls", "sheng")]
    )
    assert normalised("Mresh pls", "sheng", speller) == "Mrembo pls"
    assert normalised("mresh pls", "jam", speller) == "mresh please"
    assert speller.spellings("MREMBO") >= {"mresh", "mrembo"}


@seeded
@given(messages, st.sampled_from(VARIETIES))
def test_the_bulk_route_agrees_with_each_token_in_its_window(text, variety):
    tokens = tokens_of(text)
    windows = [(tokens[max(n - 2, 0) : n + 3], min(n, 2)) for n in range(len(tokens))]
    assert standards(tokens, variety) == [SPELLER.in_context(*window, variety) for window in windows]


@seeded
@given(st.text("aeioucxnstgz24'", min_size=1, max_size=9), st.sampled_from(VARIETIES))
def test_a_standard_spelling_is_not_changed_again(word, variety):
    parts = SPELLER.standard(word, variety).split()
    assert [SPELLER.standard(part, variety) for part in parts] == parts
