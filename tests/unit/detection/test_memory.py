import numpy as np

from cutwatch.detection.engine import Engine
from cutwatch.detection.kernel.ahead import CACHED_SLOTS
from cutwatch.model.frames import frames_of
from feeds import NOON, alarms_in, feed, stopped_clock
from parts import part


def test_machines_whose_frames_alternate_in_a_large_plant_fare_as_one_alone(catalogue):
    stream = part("A1", "breakage")
    rows = range(len(stream.trace))
    single, crowd = Engine(catalogue, stopped_clock), Engine(catalogue, stopped_clock)
    single.apply("A1", stream.context)
    names = [*(f"lathe-{number}" for number in range(CACHED_SLOTS)), "A1"]
    slots = np.array([crowd.slot(name) for name in names][-3:])
    for name in names[-3:]:
        crowd.apply(name, stream.context)
    frames = frames_of(stream.trace, stream.context.stream, NOON.timestamp(), rows)

    events = crowd.feed(frames._replace(heads=frames.heads.repeat(3)), np.tile(slots, len(rows)))

    alone = list(feed(single, stream))
    assert alarms_in(alone)
    assert [event for event in events if event.machine == "A1"] == alone
