"""The character LSTM, which spells out words that no list holds."""

from collections.abc import Sequence

import numpy as np

from services.language.ml.lstm import CellState, Floats, Ids, Network
from services.language.pack import Part
from services.language.prediction.drafts import END, MESSAGE, NUMBER, START, UNKNOWN

ALPHABET = f"{UNKNOWN}{MESSAGE}{END}{NUMBER} 'abcdefghijklmnopqrstuvwxyz1248ɓɗƙ"
_LETTER_IDS = {letter: n for n, letter in enumerate(ALPHABET)}
_SPACE = ALPHABET.index(" ")
_LETTERS_READ = 20
_LETTERS_BEFORE_A_GUESS = 10
_MOST_LETTERS_ADDED = 8
_BEAM = 6
_LEAST_CHANCE = 0.01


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
        """Likely words that begin with the prefix, with their chances, by beam search."""
        if not set(prefix) <= _LETTER_IDS.keys():
            return {}
        number = self.varieties.index(variety)
        steps = letter_steps(spelled(stream[-2:])[-_LETTERS_BEFORE_A_GUESS:] + prefix, number)
        state = self._network.states(steps[:, np.newaxis], self._network.at_rest)[-1]
        words, so_far = [prefix], np.ones(1, np.float32)
        finished: dict[str, float] = {}
        for _ in range(_MOST_LETTERS_ADDED + 1):
            chances = self._network.probabilities(state.output) * so_far[:, np.newaxis]
            finished.update(zip(words, chances[:, _SPACE].tolist(), strict=True))
            chances[:, : _SPACE + 1] = 0
            best = (-chances.ravel()).argsort()[:_BEAM]
            parents, letters = np.divmod(best[chances.ravel()[best] >= _LEAST_CHANCE], len(ALPHABET))
            if not len(parents):
                break
            added = "".join(ALPHABET[letter] for letter in letters)
            words = [words[parent] + letter for parent, letter in zip(parents, added, strict=True)]
            so_far = chances[parents, letters]
            state = CellState(state.output[parents], state.memory[parents])
            state = self._network.states(letter_steps(added, number)[np.newaxis], state)[-1]
        return {word: chance for word, chance in finished.items() if chance >= _LEAST_CHANCE}

    def chances(self, stream: Sequence[str], prefix: str, words: Sequence[str], variety: str) -> Floats:
        """The chance that the letters after the prefix spell each of these words, and stop there."""
        number = self.varieties.index(variety)
        read = letter_steps((spelled(stream) + prefix)[-_LETTERS_READ:], number)
        state = self._network.states(read, self._network.at_rest)[-1]
        endings = [f"{word[len(prefix) :]} " for word in words]
        longest = max(map(len, endings))
        steps = np.stack([letter_steps(ending.ljust(longest), number) for ending in endings], 1)
        later = self._network.states(steps, state)[:-1]
        outputs = [np.tile(state.output, (len(words), 1)), *(after.output for after in later)]
        chances = np.take_along_axis(self._network.probabilities(np.array(outputs)), steps[..., :1], -1)[
            ..., 0
        ]
        return np.array([chances[: len(ending), n].prod() for n, ending in enumerate(endings)])
