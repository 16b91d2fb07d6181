"""Each channel's activity, and the order of the machines."""

from datetime import timedelta

import pytest

from archives import store
from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.cut import Cut
from cutwatch.model.reasons import Reason, Why
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now
from cutwatch.web.reports import MonitorReport
from parts import whole_part
from receivers import alarm


def report_between_cuts(shop):
    engine, context = Engine(StoredCatalogue(shop.database), now), whole_part().context
    engine.apply("twin", context.with_work(1, tool="upper").with_work(2, tool="lower", spindle=2))
    checkpoint = Checkpoint(
        machine="twin", offset=0, snapshot=engine.snapshot("twin"), silent=False
    )
    shop.services.reports.latest["twin"] = MonitorReport(0, now().timestamp(), encode(checkpoint))


def archive_cut(shop, channel, minutes, why=None):
    cut = Cut(
        id=f"{channel}-{minutes}",
        machine="twin",
        context=whole_part().context.of_channel(channel),
        time=now() + timedelta(minutes=minutes),
        **dict.fromkeys(("start_s", "end_s", "start_sequence", "end_sequence", "length"), 0),
        verdict="unmonitored" if why else "ok",
        why_not_ok=why and Reason(why),
    )
    store(shop.database, cut)


def test_one_turrets_good_cut_does_not_hide_the_others_unwatched_one(shop):
    report_between_cuts(shop)
    archive_cut(shop, 2, -2, Why.LOST_SAMPLES)
    archive_cut(shop, 1, -1)

    machine = shop.get("machines/twin")

    shown = [(each["activity"], each["tool"], each["spindle"]) for each in machine["channels"]]
    assert shown == [("idle", "upper", 1), ("unwatched", "lower", 2)]
    assert (machine["activity"], machine["tool"]) == ("unwatched", "upper")
    assert machine["reason"] == "channel 2: last cut: samples were lost or invalid"


@pytest.mark.parametrize("has_cut", [True, False])
def test_a_parked_turret_is_idle_once_its_machine_has_cut(shop, has_cut):
    report_between_cuts(shop)
    if has_cut:
        archive_cut(shop, 1, -1)

    assert shop.get("machines/twin")["activity"] == ("idle" if has_cut else "learning")


def test_an_acknowledged_breakage_leads_and_a_waiting_warning_shows_beside_it(shop):
    archive_alarm(shop.database, alarm("broken", "B", severity="critical"), alarm("other", "A1"))
    shop.post("alarms/broken/acknowledge")
    archive_alarm(shop.database, alarm("new", "B", tool="T2"))
    shop.services.board.expire()

    first = [each["alarms"]["first"]["alarm"]["id"] for each in shop.get("machines")[:2]]

    assert first == ["broken", "other"]
    assert "1 not acknowledged" in shop.client.get("/").text
