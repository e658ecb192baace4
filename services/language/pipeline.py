"""A pack as a spaCy pipeline. docs/reference/analysis.md lists the extensions that it sets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, Token
from spacy.util import minibatch, registry

from services.language.analyser import Analyser
from services.language.pack import Pack
from services.language.text.characters import storable
from services.language.text.tokens import TOKEN

COMPONENT = "oletalk"
TOKENISER = "oletalk.Tokeniser.v1"
DOC_EXTENSIONS = (
    "normalised",
    "variety",
    "variety_confidence",
    "variety_words",
    "sentiment",
    "sentiment_confidence",
    "sentiment_words",
)

for _name in DOC_EXTENSIONS:
    Doc.set_extension(_name, default=None, force=True)
for _name in ("normalised", "language"):
    Token.set_extension(_name, default=None, force=True)


class Tokeniser(Tokenizer):  # type: ignore[misc]  # compiled, with no types
    """Its one rule is code, so nothing is saved with a pipeline."""

    def __call__(self, text: str) -> Doc:
        doc: Doc = super().__call__(storable(text))
        return doc

    def to_bytes(self, **_: Any) -> bytes:
        return b""

    def from_bytes(self, content: bytes, **_: Any) -> Self:
        return self


@registry.tokenizers(TOKENISER)  # type: ignore[untyped-decorator]
def tokeniser_maker() -> Callable[[Language], Tokeniser]:
    return lambda nlp: Tokeniser(nlp.vocab, infix_finditer=TOKEN.finditer)


@Language.factory(COMPONENT, default_config={"expected": [], "explain": False})
class Component:
    def __init__(self, nlp: Language, name: str, expected: list[str], explain: bool) -> None:
        self._expected, self._explain = expected, explain
        self.use(Pack.starter())

    def use(self, pack: Pack) -> Self:
        self._pack, self._analyser = pack, Analyser(pack, self._expected)
        return self

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            analyses = self._analyser.analyse([doc.text for doc in batch], tokens=True, explain=self._explain)
            for doc, analysis in zip(batch, analyses, strict=True):
                for name in DOC_EXTENSIONS:
                    doc._.set(name, getattr(analysis, name))
                by_offset = {token.start: token for token in analysis.tokens or ()}
                for token in doc:
                    if found := by_offset.get(token.idx):
                        token._.normalised, token._.language = found.normalised, found.language
                yield doc

    def to_disk(self, path: Path, exclude: Sequence[str] = ()) -> None:
        self._pack.save(path)

    def from_disk(self, path: Path, exclude: Sequence[str] = ()) -> Self:
        return self.use(Pack.from_folder(path))


@Language.factory("oletalk_answer", default_config={"question": "variety"})
def answer_maker(nlp: Language, name: str, question: str) -> Callable[[Doc], Doc]:
    """Puts the likeliest of `doc.cats` in place of the linear model's answer."""

    def answer(doc: Doc) -> Doc:
        label = max(doc.cats, key=doc.cats.__getitem__)
        doc._.set(question, label)
        doc._.set(f"{question}_confidence", round(doc.cats[label], 3))
        doc._.set(f"{question}_words", None)
        return doc

    return answer


def blank() -> Language:
    return spacy.blank("xx", config={"nlp": {"tokenizer": {"@tokenizers": TOKENISER}}})


def load(pack: Pack | None = None, expected: Sequence[str] = (), explain: bool = False) -> Language:
    """The pipeline of this pack, or of the starter pack."""
    nlp = blank()
    component = nlp.add_pipe(COMPONENT, config={"expected": list(expected), "explain": explain})
    if pack and isinstance(component, Component):
        component.use(pack)
    return nlp
