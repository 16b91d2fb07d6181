"""Reactions in a browser, at a desk and on a phone."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from consoles import WIDTHS, fits_every_width
from parts import part
from reaction_records import SET, record, status


@pytest.fixture(scope="module")
def stopped(served_shop):
    """The alarm that has stopped the machine R1."""
    _, alarm = served_shop.make(part("A1", "breakage", 716, machine="R1"))
    with served_shop.writing() as connection:
        record(connection, replace(alarm, sent=alarm.detected), SET)
    yield alarm
    served_shop.services.plcs.latest = {}


def test_a_stop_is_followed_from_the_plant_to_its_steps_and_its_report(shop, stopped, page):
    shop.services.plcs.latest = {"R1": status("R1", actions=("stop_now",), age_s=-600)}
    page.goto(shop.address)
    page.locator(".tile", has_text="Told to stop now").get_by_text("R1", exact=True).click()
    expect(page.locator("#signals")).to_contain_text("Changing")
    fits_every_width(page)

    page.locator("#signals").get_by_role("link", name="Alarm").click()
    expect(page.locator("#reaction tr.written")).to_contain_text("5.0 ms")
    expect(page.locator("#holding")).to_contain_text("may then start again")
    fits_every_width(page)
    page.get_by_role("button", name="True alarm").click()
    expect(page.locator("#standing")).to_contain_text("called true")

    page.get_by_role("link", name="Reactions").click()
    expect(page.locator("#trials tr", has_text="R1")).to_contain_text("1 true, 0 false")
    fits_every_width(page)


@pytest.mark.parametrize("device", ["desk", "phone"])
def test_an_engineer_sets_an_override_and_removes_it(shop, stopped, page, device):
    page.set_viewport_size({"width": WIDTHS[device], "height": 800})
    page.goto(f"{shop.address}reaction?machine=R1")
    page.locator("[name=cause]").select_option("chipping")
    page.get_by_label("Of the tool").fill("<b>T3</b>")
    page.get_by_label("Tell it to").select_option(label="stop after this part, change the tool")
    page.get_by_label("Your name").fill("Ada")
    page.get_by_label("Comment").fill(f"tried on a {device}")
    page.get_by_role("button", name="Set the override").click()

    expect(page.locator("#overrides tbody")).to_contain_text("<b>T3</b>")
    expect(page.locator("#changes li").first).to_contain_text(f"tried on a {device}")
    [stored] = shop.get("reactions/overrides", machine="R1")
    assert (stored["actions"], stored["who"]) == (["stop_after_part", "change_tool"], "Ada")
    fits_every_width(page)

    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#overrides tbody")).to_contain_text("the defaults hold")
