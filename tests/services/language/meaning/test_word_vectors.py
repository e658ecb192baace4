import pytest

from services.language.meaning.lexicon import Lexicon
from services.language.meaning.matcher import Matcher, features
from services.language.pack import Pack

EXAMPLES = {
    "condoms": ["Where can I get condoms?", "Are condoms free?", "I need some condoms"],
    "burst": ["The condom broke, what should I do?", "The condom burst during sex", "Our condom split"],
    "pregnancy": ["I think I am pregnant", "How do I know if I am pregnant?", "I need a pregnancy test"],
    "fees": ["I cannot pay my school fees", "I have no money for school", "Can you help with fees?"],
    "hours": ["When does the clinic open?", "Are you open on Sunday?", "What are your hours?"],
}
TOPICS = [*EXAMPLES]


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Pack.starter())


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("wer can i get condms", "condoms"),
        ("di condom buss last nite wah mi fi do", "burst"),
        ("sina pesa ya karo ya shule", "fees"),
        ("Mo rò pé mo ti lóyún", "pregnancy"),
        ("ba ni da kuɗin makaranta", "fees"),
        ("mwen panse mwen ansent", "pregnancy"),
    ],
)
def test_english_examples_are_found_from_other_varieties(lexicon, text, topic):
    matcher = Matcher([(n, example) for n, name in enumerate(TOPICS) for example in EXAMPLES[name]], lexicon)
    assert [TOPICS[reply] for reply, _ in matcher.predict(text, 1)] == [topic]


def test_a_stored_choice_is_found_from_another_variety(lexicon):
    matcher = Matcher([(0, "When does the clinic open?")], lexicon)
    matcher.learn(1, features("I think I am pregnant"))
    assert matcher.predict("nadhani nina mimba")[0][0] == 1
