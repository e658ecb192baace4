"""What a broadcast says, and which of it each person gets."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from services.channels import MessageTemplate
from services.contacts.wordings import wording_for
from services.language.text.sms import sms_cost
from services.outbox.auto_reply_settings import LONGEST_WORDING, Wordings

TEMPLATE = "template"  # where a variety is asked for, this stands for the template
THEIR_WORDING = "{wording}"
MOST_VARIABLES = 20
_VARIABLE = re.compile(r"\{\{([0-9]{1,3})\}\}")


class Wording(NamedTuple):
    variety: str
    text: str
    template: MessageTemplate | None = None


class ApprovedTemplate(BaseModel):
    """A provider sends its own copy of the words. These are for the thread, and for whoever approves."""

    name: str = Field(min_length=1, max_length=512)
    language: str = Field("", max_length=12)
    text: str = Field(min_length=1, max_length=1024)
    variables: tuple[Annotated[str, Field(max_length=LONGEST_WORDING)], ...] = Field(
        (), max_length=MOST_VARIABLES
    )

    @model_validator(mode="after")
    def _every_variable_has_a_value(self) -> Self:
        """Twilio would fill a missing one with the template's sample."""
        used = set(map(int, _VARIABLE.findall(self.text)))
        if used != set(range(1, len(self.variables) + 1)):
            raise ValueError(
                "Give one value for each of the template's variables, which are numbered from {{1}}. "
                f"Variables: {len(used)}. Values: {len(self.variables)}"
            )
        return self

    def around(self, wording: Wording) -> Wording:
        on_one_line = " ".join(wording.text.split())  # WhatsApp refuses a variable with a line break
        values = tuple(value.replace(THEIR_WORDING, on_one_line) for value in self.variables)
        text = _VARIABLE.sub(lambda variable: values[int(variable[1]) - 1], self.text)
        return Wording(wording.variety, text, MessageTemplate(self.name, self.language, values))


class BroadcastContent(BaseModel):
    wordings: Wordings
    template: ApprovedTemplate | None = None

    def wording(self, variety: str, *, as_template: bool) -> Wording | None:
        if not (found := wording_for(self.wordings, variety)):
            return None
        return self.template.around(Wording(*found)) if as_template and self.template else Wording(*found)


@lru_cache(maxsize=256)
def sms_parts(text: str) -> int:
    return sms_cost(text).parts
