from dataclasses import replace

import numpy as np

from cutwatch.api import Stream, Trace, describe
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import to_json
from cutwatch.telemetry.clock import now
from cutwatch.tools.edge import Edge
from cutwatch.tools.usual_life import Life
from parts import FACING, SUB_SPINDLE_TOOL, good_parts, part, with_rows

AWKWARD = """=A1/ü "x" <b>'; 100% ?&#"""


def test_every_page_shows_awkward_names_as_text(shop):
    names = {"machine": AWKWARD, "part": AWKWARD, "tool": AWKWARD, "program": AWKWARD}
    shop.plant.learn(good_parts("A1", **names))
    cut, alarm = shop.make(part("A1", "missing", **names))
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false", who=AWKWARD, why=AWKWARD)
    pages = {"alarm": {"id": alarm.id}, "cut": {"id": cut.id}, "operation": {"id": cut.operation}}
    pages |= {"machine": {"name": AWKWARD}, "part": {"name": AWKWARD}, "alarms": {"show": "all"}}
    pages |= {name: {} for name in ("", "cuts", "operations", "similarity", "uploads")}

    for name, query in pages.items():
        page = shop.client.get(f"/{name}", params=query).text
        assert "&lt;b&gt;&#39;; 100%" in page, name
        assert "<b>'" not in page, name


def pages_of(shop, cut, alarm):
    queries = {
        "alarm": {"id": alarm},
        "cut": {"id": cut["id"]},
        "operation": {"id": cut["operation"]},
    }
    queries |= {"machine": {"name": cut["machine"]}, "alarms": {}, "cuts": {}, "operations": {}}
    return {name: shop.client.get(f"/{name}", params=query).text for name, query in queries.items()}


def test_pages_say_where_on_a_machine_with_two_turrets(twin):
    [cut] = twin.get("cuts", channel=2, verdict="alarm")["cuts"]
    [alarm] = [each["id"] for each in twin.get("alarms")["alarms"] if each["cut"] == cut["id"]]

    pages = pages_of(twin, cut, alarm)

    assert [name for name, page in pages.items() if "channel 2, spindle 2" not in page] == []
    assert "likely a broken tool" in pages["alarm"]
    assert SUB_SPINDLE_TOOL not in twin.client.get("/cuts", params={"channel": 1}).text


def test_pages_name_no_channel_on_a_machine_with_one(shop):
    cut, alarm = shop.make(part("A1", "missing"))

    pages = pages_of(shop, shop.get(f"cuts/{cut.id}"), alarm.id)

    assert [name for name, page in pages.items() if "channel 1" in page.lower()] == []


def test_the_api_and_the_machines_page_show_an_edges_share_of_its_usual_life(shop):
    shop.make(part("A1"))
    life = Life(length=1000.0, rises={"torque": 0.15})
    edge = Edge(
        channel=1,
        tool="T<1>",
        since=now(),
        time=now(),
        from_fresh=True,
        length=640.0,
        lives=(life,),
    )
    with shop.writing() as connection:
        row = {"machine": "A1", "channel": 1, "tool": edge.tool, "record": to_json(edge)}
        connection.execute(tables.edges.insert(), row)

    [tool] = [each for each in shop.get("tools") if each["tool"] == edge.tool]
    page = shop.client.get("/machine", params={"name": "A1"}).text

    assert tool["edges"][0]["life_share"] == 0.64
    assert "64% of its usual life" in page


def test_a_machine_that_was_sent_work_and_no_program_shows_none(shop):
    shop.post("machines/idle/work", order="PO 1")

    page = shop.client.get("/machine", params={"name": "idle"}).text

    assert "False" not in page
    assert "<dt>Program</dt><dd>\u2013</dd>" in page


def test_a_cut_that_began_in_mid_stream_is_not_called_learning(shop):
    stream = part("A1")
    cut, _ = shop.make(with_rows(stream, slice(len(stream.trace) // 2, None)))

    for path in ("/cuts", f"/cut?id={cut.id}"):
        page = shop.client.get(path).text
        assert "the stream began in mid-cut" in page
        assert "Learning" not in page


def test_a_cut_at_half_its_feed_is_judged_and_says_that_it_was_overridden(shop):
    slowed = [replace(x, feed_mm_rev=x.feed_mm_rev and x.feed_mm_rev / 2) for x in FACING.moves]
    cut, _ = shop.make(part("A1", job=replace(FACING, moves=tuple(slowed))))

    page = shop.client.get("/cuts").text

    assert cut.verdict == "ok"
    assert "overridden" in page
    assert "Learning" not in page


def test_a_slow_machines_page_says_what_it_can_show(shop):
    slow = part("A1")
    signals = {role: values[::125] for role, values in slow.trace.signals.items()}
    count = len(signals["spindle_speed"])
    trace = Trace(1.0, slow.trace.time[::125], np.arange(count), signals)
    shop.make(Stream("slow", trace, describe(trace, tool="T1")))

    page = shop.client.get("/machine", params={"name": "slow"}).text

    assert "Sampled every 1.0 s, it can show a lasting loss" in page
