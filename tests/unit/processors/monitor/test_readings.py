import time
from types import SimpleNamespace

from cutwatch.detection.engine import Engine
from cutwatch.processors.monitor.readings import Readings
from cutwatch.processors.monitor.silence import Silence
from cutwatch.telemetry import metrics
from cutwatch.telemetry.clock import now
from feeds import feed
from parts import part, with_rows

value = metrics.REGISTRY.get_sample_value


def test_a_monitor_counts_as_watched_only_the_machines_whose_last_cut_it_judged(catalogue):
    engine = Engine(catalogue, now)
    readings, silence = Readings(engine, lambda _: None), Silence(engine)
    whole = part("A1", machine="A1")
    half = len(whole.trace) // 2
    streams = {
        "watched": whole,
        "learning": part("A2", tool="never seen"),
        "unmonitored": with_rows(part("A3"), [*range(half), *range(half + 20, len(whole.trace))]),
        "no_cut_yet": with_rows(part("B"), slice(5)),
    }
    for stream in streams.values():
        engine.apply(stream.machine, stream.context)
        for event in feed(engine, stream):
            readings.publish(event)

    with readings.offered(silence, [0]):
        assert [value("cutwatch_machines", {"state": state}) for state in streams] == [1] * 4
        assert value("cutwatch_machine_unmonitored", {"machine": "A3"}) == 1
        silence.silent.add("A1")
        assert value("cutwatch_machines", {"state": "watched"}) == 0

        readings.fetched([SimpleNamespace(timestamp=lambda: (1, (time.time() - 600) * 1000))])
        assert value("cutwatch_lag_seconds", {"topic": "samples"}) >= 600
        readings.fetched([])
        assert value("cutwatch_lag_seconds", {"topic": "samples"}) == 0
