"""The console of a running `up`, in Chromium."""

import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from consoles import address_of
from cutwatch.adapters.replay import replay
from cutwatch.errors import InputError
from cutwatch.host import console
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql import accounts
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import (
    FACING,
    good_parts,
    made_whole,
    parameterisation,
    part,
    save,
    whole_part,
    with_signals,
)
from receivers import alarm
from sites import eventually

# The checked load and its band, as the chart has them.
DRAWN = """name => {
    const traces = document.querySelector(`#${name} .plot`)?.data ?? [];
    const [band, value] = [traces[0], traces.at(3)];
    const points = trace => trace.x.map((x, i) => [x, trace.y[i]]).filter(([, y]) => y !== null);
    return value && points(value).length > 40 && {band: points(band), value: points(value)};
}"""


def made(running, api, stream):
    """Replay a part, and wait for its record."""
    replay(running.kafka, {stream.machine: [stream]}, 0, threading.Event())

    def archived():
        cuts = api.get("cuts", params={"machine": stream.machine}).json()["cuts"]
        return [cut for cut in cuts if cut["context"]["stream"] == stream.context.stream]

    return eventually(archived, "the cut")[0]


@contextmanager
def cutting(running, streams, machine, speed=1.0):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(replay, running.kafka, {machine: streams}, speed, stop)
        try:
            yield
        finally:
            stop.set()
        playing.result()


def excursions(page, chart):
    """How many of the chart's points lie outside its band."""
    drawn = page.wait_for_function(DRAWN, arg=chart).json_value()
    limits = {}
    for x, y in drawn["band"]:
        limits.setdefault(x, []).append(y)
    return sum(not min(limits[x]) <= y <= max(limits[x]) for x, y in drawn["value"])


def test_watch_a_cut_get_an_alarm_acknowledge_it_call_it_false_and_see_new_limits(
    running, address, api, page
):
    machine = "<img src=x> lathe/7"
    names = {"machine": machine, "tool": "console"}
    running.plant.calibrate([parameterisation("A1", machine)])
    running.plant.learn(good_parts("A1", **names))
    page.goto(f"{address}?{urlencode({'find': machine})}")
    expect(page.locator(".tile")).to_contain_text("Not watched")

    page.get_by_text(machine).click()
    with cutting(running, (part("A1", "ok", seed, **names) for seed in count(200)), machine):
        expect(page.locator("#live .caption")).to_contain_text("Now: ▶ Cutting")
        assert excursions(page, "live") == 0
        expect(page.locator("#recent-cuts .badge.ok").first).to_be_visible()

    page.get_by_role("link", name="Plant").click()
    grooved = part("A1", "groove", part="shaft 17", **names)
    made(running, api, grooved)
    page.locator(".tile", has_text=machine).locator(".call").click()
    expect(page.locator(".facts")).to_contain_text("shaft 17")
    expect(page.locator(".facts")).to_contain_text(f"from 9 reference(s) on {machine}")
    assert excursions(page, "then") > 0

    page.get_by_label("Your name").fill("Ada")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#history")).to_contain_text("Acknowledged by Ada")
    page.get_by_label("Comment").fill("<b>the blank has a groove</b>")
    page.get_by_role("button", name="False alarm").click()
    expect(page.locator("#history")).to_contain_text("false by Ada: <b>the blank has a groove</b>")
    expect(page.locator("#now .caption")).to_contain_text("OK")
    assert excursions(page, "now") == 0

    torque = grooved.trace.signals["spindle_torque"]
    alike = (with_signals(grooved, spindle_torque=(1 + n / 1e4) * torque) for n in count(100))
    eventually(lambda: made(running, api, next(alike))["verdict"] == "ok", "the new limits")

    page.locator(".later").get_by_role("link", name="Version").click()
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#versions tbody tr").last).to_contain_text("Current")
    eventually(lambda: made(running, api, next(alike))["verdict"] == "alarm", "the old limits")


def test_a_machine_with_two_turrets_has_a_live_chart_for_each(running, address, api, page):
    stream, true = whole_part(machine="turrets"), made_whole().cuts
    api.post("machines/turrets/work", json={"order": "PO 8"}).raise_for_status()
    page.goto(f"{address}machine?name=turrets")

    with cutting(running, [stream], "turrets", speed=3.0):
        for channel in (1, 2):
            tools = "|".join({cut.tool for cut in true if cut.channel == channel})
            expect(page.locator(f"#channel-{channel} .caption .tag")).to_have_text(
                re.compile(tools)
            )


def test_clearing_a_nuisance_shows_the_breakages_that_were_folded_in(running, address, page):
    with Database(running.settings) as database:
        for name in ("hard spot", "breakage 1", "breakage 2"):
            archive_alarm(database, alarm(name, "flooded", severity="critical", message=name))
    page.goto(f"{address}alarm?id=hard+spot")
    expect(page.locator("#news")).to_contain_text("breakage 2")

    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#standing")).to_contain_text("Cleared")
    page.get_by_role("button", name="True alarm").click()
    expect(page.locator("#notice")).to_have_text(re.compile("^Noted"))
    page.goto(f"{address}alarms?machine=flooded")
    expect(page.locator("tbody b")).to_have_text(["Not acknowledged"] * 2)
    page.get_by_role("button", name="Clear these 2").click()
    expect(page.locator("tbody")).to_have_text("None.")


def test_what_the_mes_sends_reaches_the_next_cut_and_its_parts_record(running, api):
    running.plant.learn(good_parts("A2", machine="mes", tool="T-mes", material="C45"))
    work = {"order": "PO 7", "part": "serial/1", "material": "C45", "tool": "T-mes"}
    api.post("machines/mes/work", json=work).raise_for_status()
    bare = (part("A2", "ok", n, machine="mes", tool=None, material=None) for n in count(200))

    eventually(lambda: made(running, api, next(bare))["verdict"] == "ok", "the work")
    api.post("machines/mes/work", json={"part": "serial/2"})
    eventually(lambda: made(running, api, next(bare))["context"]["part"] == "serial/2")

    record = api.get(f"parts/{quote('serial/2', '')}").json()
    assert (record["every_cut_watched"], record["every_cut_ok"]) == (True, True)
    assert record["cuts"][0]["context"]["order"] == "PO 7"
    eventually(lambda: api.get("tools", params={"machine": "mes"}).json(), "the wear trend")
    tools = api.post("machines/mes/tool-change", json={"tool": "T-mes"}).json()
    # A part that was cut before the work had reached the monitor has a trend with no tool.
    [tool] = [each for each in tools if each["tool"] == "T-mes"]
    assert [wear["cuts"] for wear in tool["wear"]] == [0]


def test_an_engineer_uploads_references_and_previews_a_sensitivity(address, page, tmp_path):
    runs, _ = save(tmp_path, good_parts("A3"))
    page.goto(f"{address}uploads")
    for form in (page.locator("#traces"), page.locator("#program")):
        form.get_by_label("Machine").fill("uploaded")
        form.get_by_label("Material").fill("uploaded")
        form.get_by_label("Tool").fill(FACING.tool)
        form.locator("[name=program]").set_input_files(runs[0].program)
    page.locator("[name=traces]").set_input_files([run.file for run in runs])

    page.get_by_role("button", name="Check").click()
    expect(page.locator("#outcome .unmonitored")).to_have_count(9)
    page.get_by_role("button", name="Teach in as good").click()
    expect(page.locator("#outcome")).to_contain_text("Limit version")
    page.get_by_role("button", name="Show the coverage").click()
    expect(page.locator("#coverage")).to_contain_text("Limits cover 100%")

    page.locator("#outcome a").click()
    page.get_by_label("New sensitivity").fill("1.5")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview")).to_contain_text("0 of 9 cuts would have alarmed")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#sensitivity h2")).to_have_text("Sensitivity: 1.5")


def test_a_page_that_gets_no_news_says_that_it_is_stale(address, page):
    page.clock.install()
    page.goto(address)
    expect(page.locator("#updated")).to_contain_text("Updated")

    page.context.set_offline(True)
    page.clock.fast_forward(60_000)
    expect(page.get_by_role("alert")).to_contain_text("This page is stale")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_page_on_another_port_can_neither_read_nor_change_nor_frame(
    address, api, browser, tmp_path
):
    api.post("machines/target/work", json={"part": "mine"})
    (tmp_path / "index.html").write_text(f'<iframe src="{address}"></iframe>')
    other = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=other.serve_forever, daemon=True).start()
    tries = """async address => {
        const change = {method: "POST", mode: "no-cors", body: new Blob(['{"part": "theirs"}'])};
        const machine = `${address}api/machines/target`;
        const sent = [fetch(`${machine}/work`, change), fetch(machine)];
        return (await Promise.allSettled(sent)).map(each => each.status);
    }"""
    with other, browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        outcomes = page.evaluate(tries, address)
        framed = page.frames[1].locator("h1", has_text="Plant").count()
        other.shutdown()

    assert (outcomes, framed) == (["rejected", "rejected"], 0)
    assert api.get("machines/target").json()["work"]["part"] == "mine"


def test_a_second_server_with_sign_in_lets_a_viewer_look_but_not_touch(running, page):
    digest = accounts.hash_password("seven red lathes")
    with Database(running.settings) as database, database.write() as connection:
        accounts.add_user(connection, "vera", "viewer", digest, now())
    with running.started("serve", "--port", 0, "--sign-in") as serve:
        page.goto(f"{address_of(serve)}uploads")
        page.get_by_label("Name").fill("vera")
        page.get_by_label("Password").fill("seven red lathes")
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("main")).to_have_text("UploadIt needs the engineer role.")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Password")).to_be_visible()


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(site, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(console, "DEFAULT_PORT", port)
        with console.Console(site.settings, None) as moved:
            assert f":{port}/" not in moved.address
        with pytest.raises(InputError, match=f"port {port}"):
            console.Console(site.settings, port)
