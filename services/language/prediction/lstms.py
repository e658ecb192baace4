"""The word LSTM weighs the commoner words by the whole message. The letter LSTM spells out the unlisted."""

import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from services.language.ml.features import Floats, Ids
from services.language.ml.linear import softmax
from services.language.ml.lstm import CellState, Network, expanded
from services.language.ml.ngrams import END, MARKERS, MESSAGE, NUMBER, START, UNKNOWN, SortedVocabulary
from services.language.pack import Part
from services.language.varieties import ENGLISH

_ENDINGS = 1024
_ENDING_LETTERS = 3

ALPHABET = f"{UNKNOWN}{MESSAGE}{END}{NUMBER} 'abcdefghijklmnopqrstuvwxyz1248ɓɗƙ"
_LETTER_IDS = {letter: n for n, letter in enumerate(ALPHABET)}
_SPACE = ALPHABET.index(" ")
_LETTERS_READ = 20
_LETTERS_BEFORE_A_GUESS = 10
_MOST_LETTERS_ADDED = 8
_BEAM = 6
_LEAST_PROBABILITY = 0.01


class WordFeatures:
    """A step reads a word, its ending (all that is known of a rare word), a variety and a full stop."""

    def __init__(self, vocabulary: SortedVocabulary, varieties: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        self.varieties = {name: len(vocabulary) + _ENDINGS + n for n, name in enumerate(varieties)}
        self.rows = len(vocabulary) + _ENDINGS + len(varieties)

    def steps(self, stream: Sequence[str], variety: str) -> Ids:
        steps: list[list[int]] = []
        for word in stream:
            if word == END and steps:
                steps[-1][-1] = MARKERS.index(END)
            elif word not in (START, END):
                ending = len(self.vocabulary) + zlib.crc32(word[-_ENDING_LETTERS:].encode()) % _ENDINGS
                steps.append([self.vocabulary.id_of(word), ending, self.varieties[variety], 0])
        return np.array(steps)


class WordLstm:
    def __init__(self, part: Part) -> None:
        self.vocabulary = SortedVocabulary(part.data["words"])
        self.varieties: Sequence[str] = part.data["varieties"]
        self.features = WordFeatures(self.vocabulary, self.varieties)
        self.network = Network(part.arrays)
        self._state_after = lru_cache(maxsize=512)(self._read)

    def next_word(self, stream: Sequence[str], variety: str) -> Floats:
        return self.network.probabilities(self.output(stream, variety))

    def output(self, stream: Sequence[str], variety: str) -> Floats:
        return self._state_after(tuple(map(tuple, self.features.steps(stream, variety).tolist()))).output

    def _read(self, steps: tuple[tuple[int, ...], ...]) -> CellState:
        """Typing adds one word at a time, so all but the last step is usually remembered."""
        before = self._state_after(steps[:-1]) if len(steps) > 1 else self.network.at_rest
        return self.network.states(np.array(steps[-1:]), before)[-1]


class CounsellingLstm:
    """The word LSTM under another output layer, which was fitted on counsellors' English."""

    varieties = (ENGLISH,)

    def __init__(self, part: Part, lstm: WordLstm) -> None:
        self.vocabulary = SortedVocabulary(part.data["words"])
        self._weights = expanded(part.arrays)
        self._lstm = lstm

    def next_word(self, stream: Sequence[str], variety: str) -> Floats:
        joined = self._lstm.output(stream, variety) @ self._weights["projection"]
        joined += self._weights["context"][last_words(stream, self.vocabulary)].sum(0)
        return softmax(self._weights["embedding"] @ joined + self._weights["class_bias"])


def last_words(stream: Sequence[str], vocabulary: SortedVocabulary) -> list[int]:
    """A word has one id as the last, and another as the one before it."""
    return [vocabulary.id_of(stream[-1]), vocabulary.id_of(stream[-2]) + len(vocabulary)]


def spelled(stream: Sequence[str]) -> str:
    return "".join(f"{word} " for word in stream if word != START)


def letter_steps(letters: str, variety_number: int) -> Ids:
    """A step reads a letter and a variety."""
    return np.array([(_LETTER_IDS.get(letter, 0), len(ALPHABET) + variety_number) for letter in letters])


class LetterLstm:
    def __init__(self, part: Part) -> None:
        self.varieties: list[str] = part.data["varieties"]
        self._network = Network(part.arrays)

    def finish(self, stream: Sequence[str], prefix: str, variety: str) -> dict[str, float]:
        """Likely words that begin with the prefix, with their probabilities, by beam search."""
        if not set(prefix) <= _LETTER_IDS.keys():
            return {}
        number = self.varieties.index(variety)
        steps = letter_steps(spelled(stream[-2:])[-_LETTERS_BEFORE_A_GUESS:] + prefix, number)
        state = self._network.states(steps[:, np.newaxis], self._network.at_rest)[-1]
        words, so_far = [prefix], np.ones(1, np.float32)
        finished: dict[str, float] = {}
        for _ in range(_MOST_LETTERS_ADDED + 1):
            probabilities = self._network.probabilities(state.output) * so_far[:, np.newaxis]
            finished.update(zip(words, probabilities[:, _SPACE].tolist(), strict=True))
            probabilities[:, : _SPACE + 1] = 0
            best = (-probabilities.ravel()).argsort()[:_BEAM]
            parents, letters = np.divmod(
                best[probabilities.ravel()[best] >= _LEAST_PROBABILITY], len(ALPHABET)
            )
            if not len(parents):
                break
            added = "".join(ALPHABET[letter] for letter in letters)
            words = [words[parent] + letter for parent, letter in zip(parents, added, strict=True)]
            so_far = probabilities[parents, letters]
            state = CellState(state.output[parents], state.memory[parents])
            state = self._network.states(letter_steps(added, number)[np.newaxis], state)[-1]
        return {
            word: probability for word, probability in finished.items() if probability >= _LEAST_PROBABILITY
        }

    def probabilities(self, stream: Sequence[str], prefix: str, words: Sequence[str], variety: str) -> Floats:
        """The probability that the letters after the prefix spell each of these words, and stop there."""
        number = self.varieties.index(variety)
        read = letter_steps((spelled(stream) + prefix)[-_LETTERS_READ:], number)
        state = self._network.states(read, self._network.at_rest)[-1]
        endings = [f"{word[len(prefix) :]} " for word in words]
        longest = max(map(len, endings))
        steps = np.stack([letter_steps(ending.ljust(longest), number) for ending in endings], 1)
        later = self._network.states(steps, state)[:-1]
        outputs = [np.tile(state.output, (len(words), 1)), *(after.output for after in later)]
        probabilities = np.take_along_axis(
            self._network.probabilities(np.array(outputs)), steps[..., :1], -1
        )[..., 0]
        return np.array([probabilities[: len(ending), n].prod() for n, ending in enumerate(endings)])
