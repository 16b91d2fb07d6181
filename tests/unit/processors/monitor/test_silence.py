from dataclasses import replace

from cutwatch.detection.engine import Engine
from cutwatch.processors.monitor.silence import SILENT_S, UNREACHABLE_S, Silence
from cutwatch.telemetry.clock import now
from feeds import NoLimits, feed
from parts import part


def events_of_a_mute_machine(unreachable_until, period_s=0.008):
    engine = Engine(NoLimits(), now)
    engine.apply("A1", replace(part("A1").context, period_s=period_s))
    silence = Silence(engine)
    return [
        (second, alarm.message)
        for second in range(100)
        for alarm in silence.review(second, now(), ["A1"] if second <= unreachable_until else [])
    ]


def test_silence_counts_from_when_kafka_is_back():
    assert events_of_a_mute_machine(20) == [
        (20 + SILENT_S, "not watched: no usable sample for 5 s")
    ]


def test_a_slow_source_is_given_five_of_its_periods():
    assert events_of_a_mute_machine(-1, 2.0) == [(10, "not watched: no usable sample for 10 s")]


def test_a_partition_that_stays_out_of_reach_is_reported_with_that_cause():
    assert events_of_a_mute_machine(100) == [
        (UNREACHABLE_S, "not watched: its partition in Kafka cannot be reached")
    ]


def test_a_loss_that_was_reported_is_not_repeated_and_ends_with_the_shortest_stream():
    stream, engine = part("A1"), Engine(NoLimits(), now)
    engine.slot("A1")
    silence = Silence(engine)
    silence.restore("A1")
    engine.apply("A1", stream.context)
    assert [alarm for second in range(20) for alarm in silence.review(second, now())] == []

    list(feed(engine, stream, slice(10)))

    assert [alarm.kind for alarm in silence.returned("A1", now())] == ["signal_restored"]
    assert silence.silent == set()
