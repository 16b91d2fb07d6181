"""No schema has changed since a release yet, so these make up an earlier form of two."""

import io
import json

import fastavro
import numpy as np
import pytest
from confluent_kafka import Message
from cutwatch.bus.sample_reader import earlier_sample, read_samples

from cutwatch.bus import codec, sample_codec
from cutwatch.detection.engine import Engine
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.recording import from_trace
from cutwatch.processors.monitor import intake
from cutwatch.telemetry.clock import now
from parts import part


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Makes a schema that lacks one of today's fields, and returns its encoder."""

    def forget():
        codec.earlier.cache_clear()
        sample_codec.earlier_layouts.cache_clear()

    def make(name, without, kept=True):
        fields = [field for field in codec.schema(name)["fields"] if field["name"] != without]
        old = {"type": "record", "name": f"cutwatch.{name}", "fields": fields}
        if kept:
            (tmp_path / f"{name}-old.avsc").write_text(json.dumps(old))
        forget()
        parsed = fastavro.parse_schema(old)

        def encode(plain):
            buffer = io.BytesIO()
            fastavro.schemaless_writer(buffer, parsed, plain, disable_tuple_notation=True)
            return codec.header_of(parsed) + buffer.getvalue()

        return encode

    monkeypatch.setattr(codec, "EARLIER", tmp_path)
    yield make
    forget()


def test_a_field_that_an_earlier_schema_lacks_takes_its_default(release):
    context = part("A1").context

    assert codec.decode(release("Context", "order")(vars(context)), Context) == context


def test_an_earlier_schema_that_was_not_kept_is_refused(release):
    message = release("Context", "order", kept=False)(vars(part("A1").context))

    with pytest.raises(codec.MessageError, match="unknown schema fingerprint"):
        codec.decode(message, Context)


def plain_samples(stream):
    blank = dict.fromkeys(sample_codec.WIRE.names, np.nan) | {"flags": bytes(4)}
    for row in from_trace(stream.trace, stream.context):
        named = {name: row[name].item() for name in row.dtype.names if name != "flags"}
        yield blank | named | {"stream": named["stream"].to_bytes(8, "little")}


def test_a_signal_that_an_earlier_sample_lacks_is_absent_and_not_zero(release):
    plain = next(plain_samples(part("A1")))
    message = release("Sample", "spindle_current")(plain)

    [row], _ = read_samples([earlier_sample(message)])

    assert np.isnan(row["spindle_current"])
    assert row["spindle_torque"] == plain["spindle_torque"]
    assert earlier_sample(message[:-1]) is None


def test_a_monitor_judges_the_samples_of_an_adapter_that_was_not_upgraded(release, catalogue):
    stream, encode, events = part("A1", "groove"), release("Sample", "x_current"), []
    values = [codec.encode(stream.context), *map(encode, plain_samples(stream))]
    taker = intake.Intake(Engine(catalogue, now), events.append, lambda _, why: pytest.fail(why))
    taker.machines[0] = set()

    taker.take([Message("samples", 0, n, b"A1", value) for n, value in enumerate(values)])

    assert [event.verdict for event in events if isinstance(event, Cut)] == ["alarm"]
