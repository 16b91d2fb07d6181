"""Cutter models in SQL, every version kept, and which of them each machine uses."""

import logging
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.store.sql.database import from_json, insert_new
from cutwatch.store.sql.tables import cutter_choices, cutter_models

if TYPE_CHECKING:
    from cutwatch.cutter.model import Model

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ModelVersion:
    name: str
    version: int
    created: datetime
    format: int
    # For people: the method, the states, the signals, and the runs that it learnt from.
    summary: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.name} version {self.version}"


_VERSIONS = sa.select(*cutter_models.c["name", "version", "created", "format", "summary"])


def add(connection: sa.Connection, name: str, content: str, **values: Any) -> ModelVersion:
    """Store the name's next version."""
    highest = sa.select(sa.func.max(cutter_models.c.version)).filter_by(name=name)
    while True:
        number = (connection.scalar(highest) or 0) + 1
        if insert_new(
            connection, cutter_models, name=name, version=number, content=content, **values
        ):
            return ModelVersion(name=name, version=number, **values)


def versions(connection: sa.Connection) -> list[ModelVersion]:
    rows = connection.execute(_VERSIONS.order_by(cutter_models.c.number)).mappings()
    return [from_json(ModelVersion, dict(row)) for row in rows]


def newest(connection: sa.Connection, **equal: Any) -> ModelVersion | None:
    query = _VERSIONS.filter_by(**equal).order_by(cutter_models.c.number.desc()).limit(1)
    row = connection.execute(query).mappings().first()
    return from_json(ModelVersion, dict(row)) if row else None


def find(connection: sa.Connection, name: str, version: int | None = None) -> ModelVersion:
    """That version, or the newest. Raises InputError if there is none."""
    wanted = {"version": version} if version else {}
    check_name("model", name)
    if found := newest(connection, name=name, **wanted):
        return found
    if latest := newest(connection, name=name):
        raise InputError(
            f"the model '{name}' has no version {version}; its last is {latest.version}"
        )
    known = ", ".join(sorted({each.name for each in versions(connection)}))
    hint = f"the models are {known}" if known else "`cutwatch cutter train` makes one"
    raise InputError(f"there is no model '{name}'; {hint}")


def load(connection: sa.Connection, version: ModelVersion) -> "Model":
    """Raises InputError for a model that this release cannot use."""
    # The Faust app starts without PyWavelets.
    from cutwatch.cutter.model import FORMAT, from_text, knows_its_runs

    if version.format != FORMAT:
        raise InputError(f"the model {version} is from another release; train it again")
    query = sa.select(cutter_models.c.content).filter_by(name=version.name, version=version.version)
    model = from_text(connection.execute(query).scalar_one())
    if not knows_its_runs(model):
        log.warning("%s may be sure of a cutter that it has never seen; train it again", version)
    return model


def choose(
    connection: sa.Connection, machine: str, name: str | None, version: int | None = None
) -> None:
    """Have a machine use this model, at its newest unless a version is given. None undoes that."""
    machine = check_name("machine", machine)
    connection.execute(sa.delete(cutter_choices).filter_by(machine=machine))
    if name is not None:
        find(connection, name, version)
        insert_new(connection, cutter_choices, machine=machine, name=name, version=version)


def for_machine(connection: sa.Connection, machine: str) -> ModelVersion | None:
    """The model that was chosen for the machine. There is no default: it may not fit."""
    choice = connection.execute(sa.select(cutter_choices).filter_by(machine=machine)).first()
    return find(connection, choice.name, choice.version) if choice else None


def choices(connection: sa.Connection) -> list[str]:
    """The machines for which a model was chosen."""
    return list(connection.scalars(sa.select(cutter_choices.c.machine).order_by("machine")))
