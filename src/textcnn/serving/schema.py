"""What the server takes and gives. These classes check each request, and make the OpenAPI page."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema, field_validator

from textcnn.runtime.errors import UserError, listing
from textcnn.runtime.task import Label

TextOrRow = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]})]


class Query(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    texts: list[TextOrRow] = Field(description="Strings, or objects that hold the model's text columns by name")
    top_k: int | None = Field(None, ge=1, description="Also list this many of the likeliest labels")
    threshold: float | None = Field(None, ge=0, le=1, description="Give no label below this probability")
    explain: bool | None = Field(None, description="Also give the phrases that drove each prediction")

    @field_validator("top_k", mode="before")
    @classmethod
    def _whole_number(cls, value: Any) -> Any:
        """In JSON, 2.0 is an integer."""
        return int(value) if isinstance(value, float) and value.is_integer() else value


class TopLabel(BaseModel):
    label: Label
    probability: float


class Phrase(BaseModel):
    text: str
    start: int = Field(description="In Unicode code points")
    end: int
    weight: float = Field(description="What it adds to the label's logit")
    label: Label


class Prediction(BaseModel, extra="allow"):
    """The other keys of an object in `texts` come back too."""

    text: str
    label: Label | None = Field(None, description="null where the model abstains")
    labels: list[Label] | None = Field(None, description="In place of `label`, from a multi-label model")
    probability: float = Field(description="That the whole answer is right")
    reason: Literal["unsure", "out_of_scope", "no_known_word"] | None = Field(
        None, description="Why there is no label. Only under a `threshold`, or from a model with a policy."
    )
    top: list[TopLabel] = []
    explanation: list[Phrase] = []


class Predictions(BaseModel):
    predictions: list[Prediction]


class Health(BaseModel):
    status: str = "ok"
    classes: list[Label]
    columns: list[str] = Field(description="That held the text in the training file")
    multilabel: bool


class Error(BaseModel):
    error: str


class NotJSONError(UserError):
    pass


def parse_query(body: bytes) -> Query:
    try:
        document = json.loads(body)
        # Python reads more than JSON allows, and it could not go back in the answer.
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except UnicodeEncodeError as error:
        surrogate = ascii(error.object[error.start])
        raise NotJSONError(f"The body holds a lone surrogate, {surrogate}, as when an emoji is cut in two.") from error
    except (ValueError, RecursionError) as error:
        raise NotJSONError(f"The body is not valid JSON in UTF-8: {error}.") from error
    if not isinstance(document, dict):
        raise UserError('The body must be an object, such as {"texts": ["a text"]}.')
    try:
        return Query.model_validate(document)
    except ValidationError as error:
        raise UserError(listing(map(_describe, error.errors())) + ".") from error


def _describe(fault: Any) -> str:
    [key] = fault["loc"]
    if fault["type"] == "extra_forbidden":
        return f"{key!r:.40} is an unknown key (the keys are {listing(Query.model_fields)})"
    return f"{key}: {fault['msg']}"
