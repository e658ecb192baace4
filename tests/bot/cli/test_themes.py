from collections import Counter

import pytest

from tests.commands import answers
from tests.themes import SMALL_TALK, WRITTEN


def themes(tmp_path, texts, *options):
    (file := tmp_path / "messages.csv").write_text("\n".join(["text", *texts]), "utf-8")
    return answers("themes", str(file), *options)


def test_groups_go_by_topic_across_varieties_and_small_talk_is_set_apart(tmp_path):
    texts = [*(text for *_, text in WRITTEN), *SMALL_TALK, *[WRITTEN[0][2].upper()] * 50]
    found = themes(tmp_path, texts)

    assert [row["text"] for row in found] == texts
    assert [row["text"] for row in found if row["theme"] == 0] == SMALL_TALK
    assert {row["theme"] for row in found} == {0, 1, 2, 3}
    named = Counter(topic in row["name"] for (topic, *_), row in zip(WRITTEN, found, strict=False))
    assert named[False] <= 2
    assert {row["theme"] for row in found[-50:]} == {found[0]["theme"]} == {1}


def test_a_summary_has_as_many_themes_as_were_asked_for(tmp_path):
    found = themes(tmp_path, [text for *_, text in WRITTEN], "--count", "5", "--summary")
    assert [row["theme"] for row in found] == [1, 2, 3, 4, 5]
    assert sum(row["messages"] for row in found) == len(WRITTEN)


def test_a_name_may_be_a_very_common_word_but_not_grammar_or_courtesy(tmp_path):
    texts = [f"please, because we want a lot of {what}" for what in ("work", "work now", "work here")]
    assert {row["name"] for row in themes(tmp_path, texts, "--count", "1")} == {"work"}


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [([], []), (["hi"], [0]), (["no water", "No  water"], [1, 1]), (["水", "fees", "😀 drugs"], [1, 2, 3])],
)
def test_a_file_with_too_few_texts_gives_fewer_themes(tmp_path, texts, numbers):
    assert sorted(row["theme"] for row in themes(tmp_path, texts, "--count", "4")) == numbers
