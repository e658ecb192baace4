import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from services.language.dictionary import DictionaryEntry
from services.language.errors import Refusal
from services.language.meaning import space
from services.language.meaning.classifier import MAX_LABELS, Classifier, design_of, train, train_several
from services.language.meaning.lexicon import Lexicon
from services.language.ml.ridge import fit_ridge
from services.language.pack import Pack

TOPICS = {
    "health": ["doctor", "clinic", "fever", "medicine", "pain", "nurse"],
    "money": ["loan", "bank", "salary", "price", "debt", "cash"],
    "school": ["teacher", "exam", "homework", "lesson", "class", "student"],
}
FILLER = ["please", "my", "the", "today", "about", "again", "now", "there", "i", "need"]


def messages(count, seed=0, wrong=0.0):
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(count):
        topic = rng.choice(list(TOPICS))
        texts.append(" ".join(rng.sample(rng.sample(TOPICS[topic], 2) + rng.sample(FILLER, 3), 5)))
        labels.append(rng.choice(list(TOPICS)) if rng.random() < wrong else topic)
    return texts, labels


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Pack.starter())


@pytest.fixture(scope="module")
def part(lexicon):
    return train(*messages(60), lexicon)


def labels_of(part, lexicon, texts):
    return [label for label, _ in Classifier(part, lexicon).predict(texts)]


def test_it_knows_words_and_languages_that_no_example_had(part, lexicon):
    texts = [
        "hospital injection",
        "mortgage payments",
        "university professor",
        "hospitali dawa",
        "pesa benki",
    ]
    assert labels_of(part, lexicon, texts) == ["health", "money", "school", "health", "money"]


def test_it_uses_a_teams_dictionary(part):
    entries = [
        DictionaryEntry("zogo", gloss="loan"),
        DictionaryEntry("tichaa", standard="teacher"),
        DictionaryEntry("vumbe", gloss="fever"),
    ]
    taught = Lexicon(Pack.starter(), entries)
    assert labels_of(part, taught, ["zogo", "tichaa", "vumbe"]) == ["money", "school", "health"]


def test_an_emoji_is_heard_in_a_long_message(lexicon):
    texts, _ = messages(80)
    marked = [f"{text} {text} {'🔵🔶'[n % 2]}" for n, text in enumerate(texts)]
    part = train(marked[:60], ["even", "odd"] * 30, lexicon)
    assert labels_of(part, lexicon, marked[60:]) == ["even", "odd"] * 10


@pytest.mark.parametrize("wrong", [0, 0.4, 1])
def test_confidence_is_about_the_share_that_is_right(lexicon, wrong):
    texts, truths = messages(600, seed=1, wrong=wrong)
    answers = Classifier(train(*messages(300, wrong=wrong), lexicon), lexicon).predict(texts)
    right = np.mean([label == truth for (label, _), truth in zip(answers, truths, strict=True)])
    assert np.mean([confidence for _, confidence in answers]) == pytest.approx(right, abs=0.08)


def test_one_example_of_each_label_is_enough_but_gives_little_confidence(lexicon):
    part = train(["i need a doctor", "lend me some money"], ["health", "money"], lexicon)
    [(label, confidence)] = Classifier(part, lexicon).predict(["doctor please"])
    assert label == "health"
    assert 0.5 < confidence < 0.9


def test_a_rare_label_is_still_given(lexicon):
    texts, labels = messages(150)
    rare = ["the police arrested him", "police took my brother", "arrested by police"]
    part = train(texts + rare, labels + ["law"] * 3, lexicon)
    assert labels_of(part, lexicon, ["police arrested my friend"]) == ["law"]


def test_a_stored_classifier_answers_alike_without_scikit_learn(part, lexicon, tmp_path):
    (tmp_path / "pack").write_bytes(Pack({}, bytes).with_parts({"topic": part}).to_bytes())
    program = """if True:
        import sys
        from services.language import pack
        from services.language.meaning import classifier, lexicon, matcher
        part = pack.Pack.from_bytes(open(sys.argv[1], "rb").read()).part("topic")
        print(classifier.Classifier(part, lexicon.Lexicon(pack.Pack.starter())).predict(["bank", "my pain"]))
        assert not {"sklearn", "scipy", "spacy"} & sys.modules.keys()
    """
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "pack"], text=True)
    assert printed.strip() == str(Classifier(part, lexicon).predict(["bank", "my pain"]))


def test_it_falls_back_on_spelling_when_the_word_vectors_have_changed(part, lexicon):
    scrambled = {**part.arrays, "gist": -50 * part.arrays["gist"]}
    older = replace(part, arrays=scrambled, data={**part.data, "lexicon": "older"})
    assert labels_of(older, lexicon, ["doctor fever", "bank loan"]) == ["health", "money"]


@pytest.mark.parametrize("seed", range(8))
def test_any_texts_train_and_get_the_same_answer_alone_as_in_a_batch(lexicon, seed):
    rng = random.Random(seed)
    pieces = ["dawa", "u", "ẹ́", "😭", "#aB", "!", "\n", "\x00", "\ud800", "\u0301", "-", "中", "07", " "]
    texts = [
        "x",
        *("".join(rng.choices(pieces, k=rng.choice([0, 1, 9, 3000]))) for _ in range(seed + 1)),
    ]
    labels = ["a", "b", *rng.choices("abc", k=seed)]
    classifier = Classifier(train(texts, labels, lexicon), lexicon)
    probabilities = classifier.probabilities(texts)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities == pytest.approx(
        np.vstack([classifier.probabilities([text]) for text in texts]), abs=1e-4
    )
    assert classifier.predict([]) == []


@pytest.mark.parametrize(
    ("texts", "labels", "reason"),
    [
        ([], [], "two different labels"),
        (["a", "b"], ["x", "x"], "two different labels"),
        (["", " "], ["x", "y"], "no text"),
        (["a"] * (MAX_LABELS + 1), [str(n) for n in range(MAX_LABELS + 1)], "label column"),
        (["word " * 200_000] * 32, ["x", "y"] * 16, "Use a sample"),
    ],
)
def test_examples_that_teach_nothing_are_refused(lexicon, texts, labels, reason):
    with pytest.raises(Refusal, match=reason):
        train(texts, labels, lexicon)


def test_a_large_set_is_calibrated_on_one_fold_and_is_as_sure_as_it_is_right(lexicon):
    classifier = Classifier(train(*messages(5000, wrong=0.3), lexicon), lexicon)
    texts, truths = messages(1000, seed=1, wrong=0.3)
    labels, confidences = zip(*classifier.predict(texts), strict=True)
    assert np.mean(confidences) == pytest.approx(np.mean(np.array(labels) == truths), abs=0.04)


def test_a_classifier_from_before_the_packs_vectors_answers_english_as_it_did(part, lexicon):
    arrays = {name: array for name, array in part.arrays.items() if name != "vectors"}
    older = replace(
        part, arrays=arrays, data={key: part.data[key] for key in ("labels", "counts", "lexicon")}
    )
    assert labels_of(older, lexicon, ["hospital injection", "mortgage", "professor"]) == [*TOPICS]


def test_the_encoder_is_heard_where_there_is_a_vector_and_costs_nothing_where_there_is_none(lexicon):
    texts, labels = messages(60, wrong=1)
    vectors = dict(zip(TOPICS, np.eye(3, space.DIMENSIONS, dtype=np.float32), strict=True))
    encoded = np.array([vectors[label] for label in labels])
    alone, both = (Classifier(train(texts, labels, lexicon, given), lexicon) for given in (None, encoded))

    *heard, without = both.predict(["today"] * 4, space.stacked([*vectors.values(), None]))
    assert [label for label, _ in heard] == [*TOPICS]
    assert [without] == both.predict(["today"]) == alone.predict(["today"], encoded[:1])

    encoded[:20] = 0
    assert not Classifier(train(texts, labels, lexicon, encoded), lexicon).encoder_version


@pytest.mark.parametrize("most_inverted", [0, 5000])
def test_either_solver_gives_what_scikit_learn_does(lexicon, monkeypatch, most_inverted):
    monkeypatch.setattr("services.language.ml.ridge._MOST_INVERTED", most_inverted)
    monkeypatch.setattr("services.language.ml.ridge._SKETCH", 20)
    rng, (_, design) = np.random.default_rng(0), design_of(messages(60)[0], lexicon)
    targets, weights = rng.random((60, 40), np.float32).round(), rng.random(60, np.float32) + 0.5
    rows, seen = np.hstack([design.sparse.toarray(), design.dense]), np.arange(60) % 5 > 0

    fit = fit_ridge(design, targets, weights, np.arange(60) % 5, [0])
    alike = fit_ridge(design[[0] * 60], targets, weights, np.arange(60) % 5, [0])
    assert alike.bias == pytest.approx(np.average(targets, 0, weights), abs=0.01)
    whole, trial = (Ridge(2).fit(rows[some], targets[some], weights[some]) for some in (slice(None), seen))
    assert design @ fit.weights + fit.bias == pytest.approx(whole.predict(rows), abs=0.01)
    assert fit.held_out[~seen] == pytest.approx(trial.predict(rows[~seen]), abs=0.01)


def test_a_text_may_have_several_labels_or_none(lexicon):
    rng = random.Random(0)
    labels = [rng.sample([*TOPICS], rng.randrange(3)) for _ in range(200)]
    texts = [" ".join([*rng.sample(FILLER, 3), *(rng.choice(TOPICS[t]) for t in some)]) for some in labels]
    classifier = Classifier(train_several(texts, labels, lexicon), lexicon)
    asked = ["doctor loan", "my homework", "there again", " "]
    given = [labels for labels, _ in classifier.predict_several(asked)]
    assert given == [["health", "money"], ["school"], [], []]
    assert classifier.predict_several([]) == []
    with pytest.raises(Refusal, match="some with a label"):
        train_several(texts, [[]] * 200, lexicon)
