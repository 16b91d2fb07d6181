"""A job's page, tool life and housekeeping, in a browser."""

import pytest
from playwright.sync_api import expect

from consoles import fits_every_width
from cutwatch.store.sql import accounts
from cutwatch.telemetry.clock import now
from edge_lives import wear_edges
from parts import good_parts, part


def own_part(machine, case="ok", seed=100):
    return part("A1", case, seed, machine=machine, tool=f"{machine}'s own")


def teach(shop, machine):
    shop.plant.learn(good_parts("A1", machine=machine, tool=f"{machine}'s own"))


def press(page, label, notice):
    expect(page.locator("body")).not_to_have_class("busy")
    page.get_by_role("button", name=label, exact=True).click()
    expect(page.locator("#notice")).to_contain_text(notice)


def test_an_engineer_reads_a_job_and_mends_its_operation(shop, page):
    teach(shop, "mended")
    shop.make(own_part("mended", "breakage"))
    page.goto(f"{shop.address}jobs?machine=mended")
    fits_every_width(page)
    page.get_by_role("link", name="facing-4").click()
    row = page.locator("#operations tbody tr")
    expect(row).to_contain_text("Sees a break within")
    expect(row).to_contain_text("1 of 1 alarmed")
    expect(page.locator(".lane polygon.alarm")).to_be_visible()
    page.locator(".track .bar.alarm").click()
    expect(page.locator("#operation .plot svg").first).to_be_visible()
    fits_every_width(page)

    def mend(label, notice, **fields):
        for name, value in {"why": "trial", **fields}.items():
            page.locator(f"#operation [name={name}]").fill(value)
        press(page, label, notice)

    # With no reason, nothing is sent.
    page.get_by_role("button", name="Exclude all of it").click()
    mend("Name it", "It is called <Face>", name="<Face>", who="ana")
    mend("Exclude the stretch", "from 2 to 4 mm", start="2", end="4")
    expect(row).to_contain_text("<Face>")
    assert shop.verdict(own_part("mended")) == "unmonitored"
    mend("Watch all of it again", "next cut. Its limits: sees a break")
    mend("Set the limit", "good references would alarm", most="1")
    mend("Set the limit", "Fixed limit of 500 Nm", most="500")
    assert shop.verdict(own_part("mended")) == "ok"
    mend("Teach it again", "It learns from its next cuts")
    expect(row).to_contain_text("Learning")
    expect(page.locator("#changes tbody tr")).to_have_count(5)
    expect(page.locator("#changes tbody tr").last).to_contain_text(
        "ana named it <Face> trial", use_inner_text=True
    )
    mend("Remove it", "It is removed")
    expect(page.locator("main")).to_contain_text("None. A job appears with its first cut.")


def test_a_machine_named_like_a_folder_is_switched_renamed_moved_and_removed(shop, page, tmp_path):
    teach(shop, "..")
    page.goto(f"{shop.address}machine?name=..")
    page.get_by_text("Rework: recut").click()
    page.locator("#rework [name=why]").fill("batch 7")
    press(page, "Start rework", "Rework is on for 30 minutes")
    expect(page.locator("#rework")).to_contain_text("Rework is on until")
    assert shop.verdict(own_part("..", "missing")) == "unmonitored"
    press(page, "End rework", "Rework is off")

    page.get_by_role("link", name="Housekeeping").click()
    expect(page.locator("#rename")).to_be_visible()
    expect(page.locator("#updated")).not_to_be_empty()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export its limits").click()
    download.value.save_as(file := tmp_path / "moved.limits")
    fits_every_width(page)
    page.locator("#rename [name=name]").fill("a/../b")
    page.locator("#rename [name=why]").fill("new hall")
    press(page, "Rename", ".. is now a/../b")
    fits_every_width(page)
    page.locator("#import [name=file]").set_input_files(file)
    page.locator("#import [name=why]").fill("back again")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#imported")).to_contain_text("Created the new machine '..'")
    assert shop.verdict(own_part("..", "missing")) == "alarm"

    page.goto(f"{shop.address}housekeeping?machine=a/../b")
    page.locator("#remove [name=confirm]").fill("a/../b")
    page.locator("#remove [name=why]").fill("sold")
    press(page, "Remove", "Removed a/../b, with 1 operation(s)")
    expect(page.locator("#changes tbody tr").first).to_contain_text("removed it")


def test_a_worn_edge_is_due_until_it_is_replaced(shop, page):
    wear_edges(shop.database, 12, 15, 25, machine="wearing")
    page.goto(f"{shop.address}tools?machine=wearing")
    expect(page.locator("#due tbody")).to_contain_text("Worn")
    expect(page.locator("#edges tbody")).to_contain_text("Before: 15")
    expect(page.locator("#edges svg .past")).to_have_count(1)
    fits_every_width(page)

    page.locator("#due").get_by_role("button", name="Replaced").click()

    expect(page.locator("#due tbody")).to_contain_text("None is known to be due.")
    expect(page.locator("#edges tbody")).to_contain_text("About 15")


@pytest.mark.parametrize(("role", "controls"), [("viewer", []), ("operator", ["Start rework"])])
def test_a_role_sees_only_the_controls_that_it_can_use(shop, page, role, controls):
    [operation, *_] = shop.get("job", machine="A1", program="facing-4")["operations"]
    with shop.writing() as connection:
        token = accounts.add_token(connection, f"{role} of jobs", role, now())
    page.set_extra_http_headers({"Authorization": f"Bearer {token}"})
    job = f"job?machine=A1&program=facing-4&operation={operation['operation']['id']}"
    seen = []

    for address in (job, "housekeeping?machine=A1", "housekeeping"):
        page.goto(f"{shop.address_with_sign_in}{address}")
        expect(page.locator("#changes")).to_be_visible()
        seen += page.locator("main button").all_text_contents()

    assert seen == controls
