"""What the blind sample tells a report's reader about the coding."""

from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from services.questions.catalogue import Question
from services.questions.samples import FEWEST_AUDITED
from services.themes.coding.quality import quality
from services.themes.coding.sample import blind_sample


def coding_notes(session: Session, question: Question, episodes: Sequence[str]) -> Iterator[str]:
    if question.built_in or not (sample := blind_sample(session, question, episodes)):
        return
    model, agreement, _ = quality(session, question, episodes)
    if model.is_measured:
        yield model.in_words
    if agreement.messages >= FEWEST_AUDITED and agreement.alpha is not None:
        yield (
            f"Two or more people coded {agreement.messages:,} of the random messages. Their agreement was "
            f"{agreement.alpha:.2f}, where 1 is full agreement and 0 is chance (Krippendorff's alpha)."
        )
    if late := sorted({code for message in sample for code in message.unasked}):
        yield f"Codes that were added late, and so may be counted too low: {'; '.join(late)}."
