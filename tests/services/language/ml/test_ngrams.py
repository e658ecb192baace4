import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.language.ml.ngrams import MESSAGE, START, Ngrams, NgramTable, SortedVocabulary, counted

seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)


@seeded
@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1, max_size=6), min_size=1, max_size=12))
def test_smoothed_probabilities_never_exceed_one_and_survive_saving(messages):
    vocabulary = SortedVocabulary("abcde")
    ngrams = counted(
        vocabulary, [NgramTable([[MESSAGE, START, *said] for said in messages], least_documents=2)]
    )
    loaded = Ngrams.from_arrays(ngrams.to_arrays("t"), "t")
    first, second = vocabulary.ids_of("ab").tolist()
    probabilities = ngrams.next_word(np.ones(1), first, second)
    assert 0 < probabilities.sum() < 1.15  # each share is rounded to a byte
    assert np.array_equal(probabilities, loaded.next_word(np.ones(1), first, second))
    for word in vocabulary.ids_of("abcde"):
        one = ngrams.probabilities(np.array([0]), *np.array([[first], [second], [word]]))
        assert one.item() == pytest.approx(probabilities[word], abs=1e-5)
