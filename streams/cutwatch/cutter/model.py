"""A trained model of either method: classify with it, and store it as data that runs no code."""

from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from cutwatch.cutter.classifiers.orders import OrdersModel
from cutwatch.cutter.classifiers.paper import PaperModel
from cutwatch.cutter.evidence import pool
from cutwatch.cutter.recording import Currents, UnjudgedError, Verdict, unknown
from cutwatch.errors import InputError

Model = OrdersModel | PaperModel
# Increase it when features change their meaning, so that older models are refused, not misread.
FORMAT = 1


def classify(model: Model, recording: Currents) -> Verdict:
    try:
        evidence = model.evidence(recording)
    except UnjudgedError as error:
        return unknown(str(error))
    return pool(evidence, model.states, evidence.novelty())


def knows_its_runs(model: Model) -> bool:
    """False for a model of version 0.1.0, which cannot tell another size of cutter from its own."""
    return isinstance(model, PaperModel) or model.judges[0].familiar is not None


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
