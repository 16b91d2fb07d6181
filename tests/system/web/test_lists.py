"""The lists of alarms, cuts and deliveries, in Chromium."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from archives import store
from consoles import fits_every_width
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from cutwatch.telemetry.clock import now
from parts import part
from receivers import alarm

LONG = "the drill probably broke: load fell to 0.4 Nm (limit 2.1), 17.5 mm into the cut"


def exported(shop, page):
    return shop.client.get(page.get_by_role("link", name="CSV").get_attribute("href")).text


def test_alarms_are_found_by_a_piece_of_a_name_and_a_span_on_the_plants_clocks(shop, page):
    for hour in (0, 3, 6):
        time = datetime(2026, 3, 2, hour, tzinfo=UTC)
        store(shop.database, alarm(f"at {hour}", "DREHE-Süd", time=time, message=f"{LONG} {hour}"))
    store(shop.database, alarm("elsewhere", "Fräse", time=datetime(2026, 3, 2, 3, tzinfo=UTC)))
    shop.services.board.expire()
    page.goto(f"{shop.address}alarms?show=all")

    page.get_by_label("Machine").fill("he-sÜ ")
    page.get_by_label("From (Asia/Tokyo)").fill("2026-03-02T11:00")
    page.get_by_label("To (Asia/Tokyo)").fill("2026-03-02T13:00")
    page.get_by_role("button", name="Show").click()

    expect(page.locator("tbody tr")).to_contain_text([f"{LONG} 3"])
    expect(page.locator("tbody time")).to_contain_text(["12:00:00"])
    assert [line[:4] for line in exported(shop, page).splitlines()[1:]] == ["at 3"]
    fits_every_width(page)
    page.get_by_role("link", name="This shift").click()
    expect(page.locator("tbody")).to_have_text("None.")


def test_cuts_are_found_by_a_piece_of_a_parts_name_and_since_holds_for_the_export(shop, page):
    for seed, name in ((150, "Welle-Ä1"), (151, "Welle-Ä10"), (152, "Flansch")):
        shop.make(part("A1", seed=seed, part=name))

    for typed, found in (("le-ä1", ["Welle-Ä10", "Welle-Ä1"]), ("Welle-Ä1", ["Welle-Ä1"])):
        page.goto(f"{shop.address}cuts?machine=a1&part={typed}")
        expect(page.locator("tbody .id")).to_have_text(found)
        assert len(exported(shop, page).splitlines()) == 1 + len(found)
    fits_every_width(page)

    page.goto(f"{shop.address}cuts?since={now() + timedelta(minutes=1):%FT%TZ}")
    expect(page.locator("tbody")).to_have_text("None.")
    assert len(exported(shop, page).splitlines()) == 1


def test_a_machines_page_and_the_api_docs_fit_a_phone(shop, page):
    shop.make(part("A1", "breakage", 153, part="a part with a rather long serial number 0815"))
    for path in ("machine?name=A1", "operations", "docs"):
        page.goto(shop.address + path)
        fits_every_width(page)


def test_deliveries_are_paged_show_the_state_now_and_are_sent_again_one_by_one(shop, page):
    subscribe(shop.database, ["kafka"])
    queue = DeliveryQueue(shop.database, "kafka")
    queue.take(None)
    archive_alarm(shop.database, *(alarm(f"queued {n}", f"Q{n}") for n in range(60)))
    queue.fill(lambda event: event.id.startswith("queued"))
    for delivery in queue.oldest(["Q58", "Q59"], 1):
        queue.failed(delivery, "HTTP 422", 30, None)
    shop.post("alarms/queued 59/clear")
    page.goto(f"{shop.address}deliveries")

    page.get_by_role("link", name="Later").click()
    row = page.locator("tr", has_text="on Q59: raised")
    expect(row).to_contain_text("Cleared")
    fits_every_width(page)
    row.get_by_role("button", name="Send again").click()

    expect(row).to_contain_text("Retrying")
    [resent] = queue.oldest(["Q58", "Q59"], 1)
    assert (resent.event.id, resent.event.status.state) == ("queued 59", "cleared")
