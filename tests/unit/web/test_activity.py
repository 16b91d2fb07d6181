"""What the plant page says of a machine, from its monitor's checkpoint."""

from dataclasses import replace

import pytest

from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.context import Work
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Machine
from cutwatch.model.reasons import Reason, Why
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now
from cutwatch.web.activity import OVERDUE_S, activity_of
from cutwatch.web.reports import MonitorReport, Reports
from feeds import feed
from parts import part


def checkpoint(catalogue, stream, share, taken=Engine.snapshot):
    engine = Engine(catalogue, now)
    engine.apply(stream.machine, stream.context)
    list(feed(engine, stream, slice(int(share * len(stream.trace)))))
    snapshot = taken(engine, stream.machine)
    return Checkpoint(machine=stream.machine, offset=0, snapshot=snapshot, silent=False)


def test_only_a_cut_with_limits_is_shown_as_cutting(catalogue):
    assert activity_of(checkpoint(catalogue, part("A2"), 0.6), 1, None) == ("cutting", None)
    assert activity_of(checkpoint(catalogue, part("A2", tool="new"), 0.6), 1, None)[0] == "learning"


@pytest.mark.parametrize(("share", "tool"), [(0.05, {}), (0.6, {}), (0.6, {"tool": "new"})])
def test_an_outline_tells_what_the_whole_state_does(catalogue, share, tool):
    stream = part("A2", **tool)
    whole, outline = (
        checkpoint(catalogue, stream, share, x) for x in (Engine.snapshot, Engine.outline)
    )
    assert activity_of(outline, 1, None) == activity_of(whole, 1, None)
    assert len(encode(outline)) < len(encode(whole)) / 2


def test_between_cuts_a_machine_is_idle_only_if_its_last_cut_was_watched(taught, catalogue):
    idle = checkpoint(catalogue, part("A2"), 0.05)
    [good], [new] = (report.cuts for report in taught.check([part("A2"), part("A2", tool="new")]))
    lost = replace(good, verdict="unmonitored", why_not_ok=Reason(Why.LOST_SAMPLES))

    assert [activity_of(idle, 1, last)[0] for last in (good, new, lost, None)] == [
        "idle",
        "learning",
        "unwatched",
        "learning",
    ]


@pytest.mark.parametrize(
    ("change", "age_s", "reason"),
    [
        ({"silent": True}, 1, "signal is lost"),
        ({"snapshot": None}, 1, "signed off"),
        ({}, OVERDUE_S + 1, "stopped reporting"),
    ],
)
def test_silence_is_never_shown_as_fine(catalogue, change, age_s, reason):
    cutting = checkpoint(catalogue, part("A2"), 0.6)
    activity, why = activity_of(replace(cutting, **change), age_s, None)
    assert activity == "unwatched"
    assert reason in why


def test_while_the_archive_is_behind_no_machine_is_shown_as_fine(shop, catalogue, monkeypatch):
    message = encode(checkpoint(catalogue, part("A2"), 0.6))
    shop.services.reports.latest["A2"] = MonitorReport(0, now().timestamp(), message)
    assert shop.get("machines/A2")["activity"] == "cutting"

    monkeypatch.setattr(Reports, "archive_is_behind", True)
    shop.services.board.expire()

    assert "cutwatch process" in shop.get("machines/A2")["reason"]


def test_work_from_the_mes_holds_from_the_next_cut_and_leaves_the_open_one_alone(shop):
    catalogue, stream = StoredCatalogue(shop.database), part("A1", part="from the control")
    engine, count = Engine(catalogue, now), len(stream.trace)
    work = Work(order="17", part="from the MES", tool="another")
    engine.apply("A1", stream.context)
    events = list(feed(engine, stream, slice(int(0.6 * count))))

    catalogue.machines["A1"] = Machine(**vars(catalogue.machine("A1")) | {"work": work})
    engine.refresh()
    events += engine.apply("A1", replace(stream.context, event="state", block=20))
    events += feed(engine, stream, slice(int(0.6 * count), count))
    between = engine.snapshot("A1").channels[0].track.context
    events += engine.watch(part("A1", seed=101))

    made = [(e.verdict, e.context.order, e.context.part) for e in events if isinstance(e, Cut)]
    assert made == [("ok", None, "from the control"), ("ok", "17", "from the MES")]
    assert (between.part, between.tool) == ("from the MES", stream.context.tool)
