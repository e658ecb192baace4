import numpy as np
import pytest

from services.language.ml.ngrams import SortedVocabulary
from services.language.prediction.distributions import Distribution


@pytest.mark.parametrize("used", [2, 30, 3000])
def test_the_quick_search_finds_the_likeliest_words(used):
    vocabulary, rng = SortedVocabulary(f"w{n:04}" for n in range(3000)), np.random.default_rng(used)
    probabilities = np.zeros(len(vocabulary), np.float32)
    probabilities[-1 - rng.permutation(3000)[:used]] = rng.random(used)
    expected = [vocabulary.words[n] for n in np.argsort(-probabilities)[: min(used, 9)]]
    assert Distribution(vocabulary, probabilities, {}).best("w", 9) == expected
