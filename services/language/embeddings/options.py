"""The choices of a training run. The command line reads them without importing gensim."""

from enum import StrEnum
from typing import NamedTuple


class EmbeddingMethod(StrEnum):
    SUBWORD = "subword"
    WORD2VEC = "word2vec"


class EmbeddingOptions(NamedTuple):
    method: EmbeddingMethod = EmbeddingMethod.SUBWORD
    dimensions: int = 100
    min_count: int = 3
    epochs: int | None = None
    """None gives as many as it takes to read about `words_to_read`."""
    workers: int = 1
    """With more than one, no two runs give quite the same vectors."""
    words_to_read: int = 20_000_000
