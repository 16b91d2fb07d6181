"""A trained model of either method: classify with it, and store it as data that runs no code."""

from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from cutwatch.cutter.evidence import pool
from cutwatch.cutter.orders import OrdersModel
from cutwatch.cutter.paper import PaperModel
from cutwatch.cutter.recording import Recording, UnjudgedError, Verdict, unknown
from cutwatch.errors import InputError

Model = OrdersModel | PaperModel
# Raised when features change their meaning, so that an older model is refused, not misread.
FORMAT = 1


def classify(model: Model, recording: Recording) -> Verdict:
    try:
        return pool(model.evidence(recording), model.states)
    except UnjudgedError as error:
        return unknown(str(error))


def to_text(model: Model) -> str:
    """JSON: names and numbers."""
    return _adapter().dump_json(model).decode()


def from_text(text: str) -> Model:
    try:
        return _adapter().validate_json(text)
    except (ValueError, TypeError):
        raise InputError("the model is damaged; train it again") from None


@cache
def _adapter() -> TypeAdapter[Model]:
    return TypeAdapter(Annotated[Model, Field(discriminator="method")])
