"""Answering alarms, and who may, in Chromium."""

import re
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from archives import store
from consoles import fits_every_width
from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql import accounts
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now
from cutwatch.web.reports import MonitorReport
from feeds import feed
from parts import part
from receivers import alarm, link

PASSWORD = "seven red lathes"
RED = "rgb(183, 28, 28)"


@pytest.fixture(scope="module")
def users(served_shop):
    with served_shop.writing() as connection:
        for name, role in (("vera", "viewer"), ("otto", "operator")):
            accounts.add_user(connection, name, role, accounts.hash_password(PASSWORD), now())


def sign_in(shop, page, name):
    page.goto(f"{shop.address_with_sign_in}sign-in")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("header")).to_contain_text(f"Sign out {name}")


def changes(shop, name):
    return [event["change"] for event in shop.get(f"alarms/{name}/history")]


def test_an_answer_is_told_counts_once_for_a_double_tap_and_can_be_undone(shop, page):
    store(shop.database, alarm("tapped", "tapping"))
    page.goto(f"{shop.address}alarm?id=tapped")
    notice, standing = page.locator("#notice"), page.locator("#standing")

    for button, told, state in (
        ("Acknowledge", "Acknowledged.", "Acknowledged"),
        ("Shelve 1 h", "Shelved for 1 h.", "Shelved until"),
        ("Clear", "Cleared.", "Cleared"),
    ):
        page.get_by_role("button", name=button).dblclick(delay=60)
        expect(notice).to_have_text(f"✔ {told}Undo")
        expect(standing).to_contain_text(state)
        notice.get_by_role("button", name="Undo").click()
        expect(standing).to_have_text("Not acknowledged")
    assert changes(shop, "tapped")[1::2] == ["acknowledged", "shelved", "cleared"]

    page.get_by_role("button", name="Shelve 8 h").click()
    page.get_by_role("button", name="Unshelve").click()
    expect(standing).to_have_text("Acknowledged")


def test_a_tile_stays_red_while_its_critical_alarm_is_open(shop, page):
    store(shop.database, alarm("grave", "reddened", severity="critical"))
    shop.post("alarms/grave/acknowledge")
    store(shop.database, alarm("mild", "reddened"))
    shop.services.board.expire()

    page.goto(f"{shop.address}?find=reddened")

    expect(page.locator(".tile .call")).to_have_css("background-color", RED)
    expect(page.locator(".tile")).to_contain_text("1 not acknowledged")


def test_an_alarm_whose_machine_fell_silent_has_its_curve_so_far_and_can_be_called(shop, page):
    stream, engine = part("A1", "missing", 140), Engine(StoredCatalogue(shop.database), now)
    engine.apply("A1", stream.context)
    events = list(feed(engine, stream, slice(len(stream.trace) * 6 // 10)))
    raised = next(event for event in events if isinstance(event, Alarm))
    for event in events:
        store(shop.database, event)
    page.goto(f"{shop.address}alarm?id={raised.id}")
    expect(page.locator("main")).to_contain_text("The cut is still running")
    shop.post(f"alarms/{raised.id}/verdict", 409, alarm="true")

    silent = Checkpoint(machine="A1", offset=0, snapshot=engine.snapshot("A1"), silent=True)
    shop.services.reports.latest = {"A1": MonitorReport(0, time.time(), encode(silent))}
    store(shop.database, link("fell silent", "signal_lost"))

    expect(page.locator("#then .legend")).to_contain_text("Violation")
    curve = shop.get(f"alarms/{raised.id}/curve")
    assert curve["note"] is None
    assert max(curve["curve"]["path"]) > raised.path
    assert any(curve["curve"]["low"])
    page.get_by_role("button", name="True alarm").click()
    expect(page.locator("#standing")).to_contain_text("Acknowledged, called true")
    shop.services.reports.latest = {}
    assert "no monitor holds it" in shop.get(f"alarms/{raised.id}/curve", 404)["detail"]


def test_each_role_sees_only_the_controls_that_it_can_use(shop, page, users):
    cut, raised = shop.make(part("A1", "missing", 141))
    paths = [f"alarm?id={raised.id}", f"cut?id={cut.id}", f"operation?id={cut.operation}"]
    paths += ["machine?name=A1", "alarms?machine=A1", "deliveries", "uploads"]

    def controls(name):
        sign_in(shop, page, name)
        found = set()
        for path in paths:
            page.goto(shop.address_with_sign_in + path)
            assert page.locator(":disabled, [type=file], header [href='/uploads']").count() == 0
            found |= set(page.locator("main button, #remark label").all_inner_texts())
        return {text.strip() for text in found}

    assert controls("vera") == {"Preview", "Show"}
    operators = controls("otto")
    assert {"Acknowledge", "Good cut", "Comment"} <= operators
    assert not {"Apply", "Roll back", "Send all again"} & operators


def test_a_tab_follows_a_sign_in_in_another_and_signs_out_of_an_ended_session(shop, page, users):
    sign_in(shop, page, "vera")
    second = page.context.new_page()
    sign_in(shop, second, "otto")
    second.goto(f"{shop.address_with_sign_in}docs")
    expect(page.locator("header")).to_contain_text("Sign out otto")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    second.get_by_role("button", name="Sign out").click()
    expect(second.get_by_label("Password")).to_be_visible()


def test_a_parts_record_shows_a_false_call_its_order_and_dates_with_their_zone(shop, page):
    stream = part("A1", "missing", 142, part="SN 9")
    _, raised = shop.make(replace(stream, context=replace(stream.context, order="PO 12")))
    shop.post(f"alarms/{raised.id}/verdict", alarm="false", who="Ada", why="a dry run")

    page.goto(f"{shop.address}part?name=SN+9")

    expect(page.locator(".heading .badge")).to_contain_text("OK")
    expect(page.locator("#alarms")).to_contain_text("called falseby Ada: a dry run")
    assert page.locator(".critical, .alarm").count() == 0
    material = raised.material
    expect(page.locator(".facts")).to_contain_text(re.compile(rf"OrderPO 12\s*Material{material}"))
    for shown in page.locator("main time").all_inner_texts():
        assert re.search(r"20\d\d .* GMT\+9$", shown)
    fits_every_width(page)
