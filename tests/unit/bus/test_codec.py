import io
import json
from importlib.resources import files
from pathlib import Path

import fastavro
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.bus import codec
from cutwatch.bus.codec import MessageError, decode, header, schema
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from parts import part

SCHEMAS = Path(__file__).parents[3] / "schemas"


def test_the_header_is_the_single_object_encoding_of_the_specification():
    # The specification's own example: the schema "int" has the fingerprint 8247732601305521295.
    assert bytes.fromhex(fastavro.schema.fingerprint('"int"', "CRC-64-AVRO")) == (
        8247732601305521295
    ).to_bytes(8, "little")
    alone = fastavro.schema.to_parsing_canonical_form(
        json.loads((SCHEMAS / "alarm.avsc").read_text())
    )
    assert header("Alarm") == b"\xc3\x01" + bytes.fromhex(
        fastavro.schema.fingerprint(alone, "CRC-64-AVRO")
    )


def test_the_installed_schemas_are_those_of_the_source():
    for path in SCHEMAS.glob("*.avsc"):
        assert (files("cutwatch_schemas") / path.name).read_bytes() == path.read_bytes()


@given(st.binary(max_size=200))
def test_stray_bytes_after_a_known_header_are_refused(tail):
    with pytest.raises(MessageError):
        decode(header("Alarm") + tail, Alarm)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"period_s": 0.0}, "period"),
        ({"period_s": float("nan")}, "period"),
        ({"stream": "xyz"}, "hexadecimal"),
        ({"signals": ("x", "spindle_speed")}, "spindle_torque"),
        ({"tool": "a\x00b"}, "printable"),
        ({"event": "begin"}, "event"),
    ],
)
def test_a_context_that_cannot_be_watched_is_refused_with_its_cause(change, cause):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema("Context"), vars(part("A1").context) | change)

    with pytest.raises(MessageError, match=cause):
        decode(header("Context") + buffer.getvalue(), Context)


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Makes a schema that lacks one of today's fields, and returns its encoder."""

    def make(name, without, kept=True):
        fields = [field for field in codec.schema(name)["fields"] if field["name"] != without]
        old = {"type": "record", "name": f"cutwatch.{name}", "fields": fields}
        if kept:
            (tmp_path / f"{name}-old.avsc").write_text(json.dumps(old))
        codec.earlier.cache_clear()
        parsed = fastavro.parse_schema(old)

        def encode(plain):
            buffer = io.BytesIO()
            fastavro.schemaless_writer(buffer, parsed, plain, disable_tuple_notation=True)
            return codec.header_of(parsed) + buffer.getvalue()

        return encode

    monkeypatch.setattr(codec, "EARLIER", tmp_path)
    yield make
    codec.earlier.cache_clear()


def test_a_field_that_an_earlier_schema_lacks_takes_its_default(release):
    context = part("A1").context

    assert codec.decode(release("Context", "order")(vars(context)), Context) == context


def test_an_earlier_schema_that_was_not_kept_is_refused(release):
    message = release("Context", "order", kept=False)(vars(part("A1").context))

    with pytest.raises(codec.MessageError, match="unknown schema fingerprint"):
        codec.decode(message, Context)
