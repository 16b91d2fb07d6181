"""Records as Avro in its single-object encoding: a marker, the schema's fingerprint, the data."""

import io
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatch
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

import fastavro
from fastavro.repository import AbstractSchemaRepository
from fastavro.schema import fingerprint, load_schema, to_parsing_canonical_form
from pydantic import TypeAdapter, ValidationError

from cutwatch.detection.track import Snapshot, ToolLevel
from cutwatch.ledger.stretches import Mark
from cutwatch.model.upgrades import UPGRADES

Record = TypeVar("Record")
# The fields that lead to optional records: each with the record's name if it is one, and its own.
Branches = list[tuple[str, str | None, "Branches"]]

MARKER = b"\xc3\x01"
HEADER_SIZE = 10
EARLIER = files("cutwatch_schemas") / "earlier"


class MessageError(Exception):
    """A message that cannot be used. Its text is the cause."""


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    machine: str
    offset: int
    snapshot: Snapshot | None
    silent: bool
    mark: Mark | None = None
    tools: dict[str, tuple[ToolLevel, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Retirement:
    time: datetime


@dataclass(frozen=True, kw_only=True)
class DeadLetter:
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None
    cause: str
    time: datetime


class _Shipped(AbstractSchemaRepository):
    """The schemas in the package: `cutwatch.CutSamples` is `cut_samples.avsc`."""

    def load(self, name: str) -> Any:
        stem = re.sub("(?<!^)(?=[A-Z])", "_", name.removeprefix("cutwatch.")).lower()
        return json.loads((files("cutwatch_schemas") / f"{stem}.avsc").read_text("utf-8"))


@cache
def schema(name: str) -> Any:
    return load_schema(f"cutwatch.{name}", repo=_Shipped())


@cache
def header(name: str) -> bytes:
    return header_of(schema(name))


def header_of(parsed: Any) -> bytes:
    return MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(parsed), "CRC-64-AVRO"))


@cache
def earlier(name: str) -> dict[bytes, Any]:
    """The forms that a schema had in earlier releases, by their headers."""
    kept = (each for each in EARLIER.iterdir() if fnmatch(each.name, f"{name}-*.avsc"))
    schemas = (fastavro.parse_schema(json.loads(each.read_text("utf-8"))) for each in kept)
    return {header_of(each): each for each in schemas}


# For a record class: what converts it to and from plain values, and checks them on the way in.
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@cache
def _optional_records(name: str) -> Branches:
    named: dict[str, Any] = {}
    return _branches(fastavro.parse_schema(schema(name), named), named)


def _branches(record: Any, named: dict[str, Any]) -> Branches:
    found: Branches = []
    for member in record["fields"]:
        optional = isinstance(member["type"], list)
        inner = member["type"][-1] if optional else member["type"]
        inner = named.get(inner) if isinstance(inner, str) else inner
        if inner and "fields" in inner:
            within = _branches(inner, named)
            if optional or within:
                found.append((member["name"], inner["name"] if optional else None, within))
    return found


def _name_branches(plain: dict[str, Any], branches: Branches) -> None:
    """Named, a record spares fastavro from validating all of it to find its branch of a union."""
    for member, name, within in branches:
        if (value := plain[member]) is not None:
            _name_branches(value, within)
            plain[member] = (name, value) if name else value


def prepare(*kinds: type[Any]) -> None:
    """Load what these records need, which would hold the first of each up for milliseconds."""
    for kind in kinds:
        header(kind.__name__)
        adapter(kind)
        _optional_records(kind.__name__)


def encode(record: object) -> bytes:
    kind: type[Any] = type(record)
    buffer = io.BytesIO()
    buffer.write(header(kind.__name__))
    plain = adapter(kind).dump_python(record, exclude_computed_fields=True)
    _name_branches(plain, _optional_records(kind.__name__))
    fastavro.schemaless_writer(buffer, schema(kind.__name__), plain)
    return buffer.getvalue()


def decode(message: bytes | None, *kinds: type[Record]) -> Record:
    """The record in a message, which must be of one of these classes. Raises MessageError."""
    if not message or not message.startswith(MARKER) or len(message) < HEADER_SIZE:
        raise MessageError("not in Avro's single-object encoding")
    kind, written_as, is_earlier = _schemas(message[:HEADER_SIZE], kinds)
    buffer = io.BytesIO(message[HEADER_SIZE:])
    try:
        plain: Any = fastavro.schemaless_reader(buffer, written_as, None)
        if is_earlier and kind.__name__ in UPGRADES:
            plain = UPGRADES[kind.__name__](plain)
        record: Record = adapter(kind).validate_python(plain)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, [kind.__name__, *problem["loc"]]))
        raise MessageError(f"{place}: {problem['msg']}") from None
    except Exception as error:  # fastavro raises whatever damaged bytes happen to lead to.
        raise MessageError(f"a damaged {kind.__name__}: {error!r}") from None
    if buffer.read(1):
        raise MessageError(f"a {kind.__name__} with bytes after its end")
    return record


def _schemas(start: bytes, kinds: tuple[type[Record], ...]) -> tuple[type[Record], Any, bool]:
    """A header's class, its schema, and whether that is an earlier release's."""
    for kind in kinds:
        if start == header(kind.__name__):
            return kind, schema(kind.__name__), False
    for kind in kinds:
        if start in earlier(kind.__name__):
            return kind, earlier(kind.__name__)[start], True
    raise MessageError(f"unknown schema fingerprint {start[2:].hex()}")
