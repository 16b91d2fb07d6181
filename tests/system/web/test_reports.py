"""The report's page, in Chromium."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from consoles import fits_every_width
from cutwatch.model.reasons import Why
from cutwatch.processors.agents.archive import archive
from cutwatch.store.sql.reports import edge_lives
from reported import alarmed, cut_at

# 15:00 in Tokyo.
LATE = datetime(2026, 2, 3, 6, tzinfo=UTC)


def test_a_manager_goes_from_a_day_to_a_shift_a_machine_and_its_csv(shop, page):
    for minutes, why in enumerate((None, None, Why.LEARNING, Why.LOST_SAMPLES)):
        archive(shop.database, cut_at(LATE + timedelta(minutes=minutes), "<R1>", 45, why))
    raised = alarmed(shop.database, LATE + timedelta(hours=1), "R2", "overload")
    shop.post(f"alarms/{raised.id}/verdict", alarm="false")
    with shop.writing() as connection:
        for hours, parts in ((0, 40), (1, 51)):
            edge_lives.add(connection, "R2", (1, "T1"), LATE + timedelta(hours=hours), parts)
    page.goto(shop.address)

    page.get_by_role("link", name="Reports").click()
    page.get_by_label("Day", exact=True).fill("2026-02-03")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("#total")).to_contain_text("No cuts")
    page.get_by_role("link", name="late", exact=True).click()

    expect(page.locator("#total")).to_contain_text("14:00 to Tue 2026-02-03 22:00, Asia/Tokyo")
    expect(page.locator("#total")).to_contain_text("52.6%")
    expect(page.locator("#report-causes")).to_contain_text("an overload")
    expect(page.locator("#report-crying_wolf a")).to_have_count(1)
    expect(page.locator("#report-edges")).to_contain_text("45.5")
    fits_every_width(page)

    page.get_by_role("link", name="<R1>").click()
    page.get_by_role("link", name="Week").click()
    expect(page.locator("h1")).to_have_text("<R1>, 2026-W06")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    total = download.value.path().read_text().splitlines()[1]
    assert total.startswith("2026-W06,2026-02-02T06:00:00+09:00,")
    assert ",4,180.0,90.0,0.5," in total
    page.get_by_role("link", name="cuts that were not watched").click()
    expect(page.locator("tbody tr")).to_have_count(2)
