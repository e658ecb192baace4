"""Whether the best reply fits a message well enough to be offered.

A message in the words of its neighbours is judged mostly by those words, which tell close topics apart.
One in another variety shares no words with them, so it is judged by meaning alone.
"""

from typing import NamedTuple

import numpy as np

MOST_COUNTED = 20
_FEW_EXAMPLES, _PLENTY_OF_EXAMPLES = 3, 8
_USUAL_REPLIES = 30
_FOREIGN, _FAMILIAR = 0.7, 0.77


class Evidence(NamedTuple):
    """What is known of the best replies for a message."""

    by_words: float
    by_meaning: float
    length: float
    """How much the message says, beside the examples that explain it."""
    familiarity: float
    """The share of the message's everyday words and letters that its neighbours have too."""
    examples: float
    """How many this reply has, blended with how many the others have."""
    replies: int


class Rule(NamedTuple):
    word_threshold: float
    meaning_threshold: float
    length_allowance: float
    """A short example can explain only so much of a long message, and says too much about a shorter one."""
    early_trust: float
    """How far words are trusted while replies have few examples."""

    def fit(self, evidence: Evidence) -> float:
        """1 or more if the reply fits. Few examples explain less, and few replies match less by chance."""
        examples, replies = min(evidence.examples, _PLENTY_OF_EXAMPLES), evidence.replies / _USUAL_REPLIES
        word_threshold = self.word_threshold * (examples / _PLENTY_OF_EXAMPLES) ** 0.35 * replies**0.06
        meaning_threshold = self.meaning_threshold * (examples / _FEW_EXAMPLES) ** 0.4 * replies**0.13
        by_words = evidence.by_words * evidence.length**self.length_allowance / word_threshold
        familiar = np.interp(evidence.familiarity, [_FOREIGN, _FAMILIAR], [0, 1])
        trust = familiar * np.interp(examples, [_FEW_EXAMPLES, _PLENTY_OF_EXAMPLES], [self.early_trust, 1])
        together = trust * by_words + (1 - trust) * evidence.by_meaning / meaning_threshold
        return float(max(together, familiar * by_words))


PACK_RULE = Rule(word_threshold=0.35, meaning_threshold=0.21, length_allowance=0.35, early_trust=0.55)
ENCODER_RULE = Rule(word_threshold=0.295, meaning_threshold=0.225, length_allowance=0.6, early_trust=0.45)
