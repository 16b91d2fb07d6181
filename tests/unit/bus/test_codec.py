import io
import json
from importlib.resources import files
from pathlib import Path

import fastavro
import numpy as np
import pytest
from cutwatch.bus.sample_codec import HEADER, WIRE, encode_samples
from cutwatch.bus.sample_reader import read_samples
from cutwatch.model.layout import SAMPLE
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.bus.codec import HEADER_SIZE, MessageError, decode, header, schema
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from parts import part

SCHEMAS = Path(__file__).parents[3] / "schemas"
VALUES = {"float": st.floats(width=32), "double": st.floats()}
samples = st.fixed_dictionaries(
    {
        field["name"]: VALUES[field["type"]]
        if isinstance(field["type"], str)
        else st.binary(min_size=field["type"]["size"], max_size=field["type"]["size"])
        for field in schema("Sample")["fields"]
    }
)


def by_fastavro(sample):
    buffer = io.BytesIO()
    fastavro.schemaless_writer(buffer, schema("Sample"), sample)
    return HEADER + buffer.getvalue()


@given(st.lists(samples, min_size=1, max_size=5))
def test_the_fast_decoder_and_encoder_agree_with_fastavro(records):
    messages = [by_fastavro(record) for record in records]

    decoded, _ = read_samples(messages)

    for message, row in zip(messages, decoded, strict=True):
        expected = fastavro.schemaless_reader(io.BytesIO(message[HEADER_SIZE:]), schema("Sample"))
        for name in SAMPLE.names:
            value = expected[name]
            np.testing.assert_equal(
                row[name], int.from_bytes(value, "little") if isinstance(value, bytes) else value
            )
    assert encode_samples(np.frombuffer(b"".join(messages), WIRE).copy()) == messages


@given(st.lists(st.none() | st.binary(max_size=300) | st.integers(0, 2**40)))
def test_samples_are_found_among_any_other_messages(mixed):
    def sample(sequence):
        row = np.zeros(1, WIRE)
        row["sequence"] = sequence
        return encode_samples(row)[0]

    rows, others = read_samples(sample(x) if isinstance(x, int) else x for x in mixed)

    assert others == [place for place, x in enumerate(mixed) if not isinstance(x, int)]
    assert np.delete(rows, others)["sequence"].tolist() == [x for x in mixed if isinstance(x, int)]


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
