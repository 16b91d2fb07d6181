"""Checking and teaching uploaded traces, in Chromium."""

import numpy as np
from playwright.sync_api import expect

from consoles import fits_every_width
from cutwatch.traces import write_trace
from parts import FACING, good_parts, parameterisation, part, save

# As a logger of the plant's own might name them.
LOGGED = {"x": "Pos A", "z": "Pos B", "spindle_speed": "n <ist>", "spindle_torque": "Kanal 7"}


def logged(folder, stream, name):
    """With no time column."""
    columns = np.column_stack([stream.trace.signals[role] for role in LOGGED])
    np.savetxt(folder / name, columns, "%.6f", ";", header=";".join(LOGGED.values()), comments="")
    return folder / name


def open_form(shop, page, machine, files):
    page.goto(f"{shop.address}uploads")
    form = page.locator("#traces")
    form.locator("[name=traces]").set_input_files(files)
    form.get_by_label("Machine").fill(machine)
    form.get_by_label("Tool", exact=True).fill("logged")
    return form


def test_columns_are_picked_once_teaching_asks_and_a_check_shows_its_plot(shop, page, tmp_path):
    good = [logged(tmp_path, x, f"gut {n}.csv") for n, x in enumerate(good_parts("A1", 5))]
    form = open_form(shop, page, "logger", good)
    expect(form.locator("summary")).to_contain_text("gut 0.csv cannot be watched yet")
    form.get_by_role("button", name="Check").click()
    expect(page.locator("#outcome")).to_contain_text("Not done: gut 0.csv: the trace lacks a time")
    assert "--" not in form.inner_text()

    expect(form.locator("#picks .outline")).to_have_count(len(LOGGED))
    for role, column in LOGGED.items():
        form.get_by_label(f"Role of {column}").select_option(role)
    form.get_by_label("Period").fill("8ms")
    form.get_by_label("Period").blur()
    expect(form.locator("summary")).to_contain_text("samples, 8 ms apart")
    fits_every_width(page)

    page.evaluate("() => { window.confirm = question => !(window.asked = question) }")
    form.get_by_role("button", name="Teach in as good").click()
    asked = page.wait_for_function("window.asked").json_value()
    assert asked.startswith("Teach logger these 5 files, with tool logged?")
    assert asked.endswith("no machine logger yet, so this adds one.")
    shop.get("machines/logger", 404)
    page.evaluate("() => { window.confirm = () => true }")
    form.get_by_role("button", name="Teach in as good").click()
    page.locator("#outcome a").click()
    expect(page.locator("#references")).to_contain_text("gut 3.csv")

    faulty = logged(tmp_path, part("A1", "missing"), "heute.csv")
    form = open_form(shop, page, "logger", [good[0], faulty])
    form.get_by_role("button", name="Check").click()
    expect(form.locator("summary")).to_contain_text("as they were picked last time")
    expect(page.locator("#checked h3")).to_have_text("heute.csv")
    expect(page.locator("#checked .caption")).to_contain_text("by logger's own limits, version")
    expect(page.locator("#checked .legend")).to_contain_text("Violation")
    fits_every_width(page)
    page.locator("#outcome tr", has_text="gut 0.csv").get_by_role("button", name="Plot").click()
    expect(page.locator("#checked .caption")).to_contain_text("OK")


def test_a_check_names_the_machine_whose_limits_it_borrowed(shop, page, tmp_path):
    shop.plant.calibrate([parameterisation("A2", "borrower")])
    taught, _ = save(tmp_path, good_parts("A1", 5, machine="A1"))
    shop.plant.learn(taught)
    [run], _ = save(tmp_path, [part("A2")])
    form = open_form(shop, page, "borrower", [run.file])
    form.get_by_label("Tool", exact=True).fill(FACING.tool)
    form.get_by_label("Material").fill(FACING.material)
    form.locator("[name=program]").set_input_files(run.program)

    form.get_by_role("button", name="Check").click()

    expect(page.locator("#checked .caption")).to_contain_text("limits borrowed from A1")


def test_a_whole_life_is_taught_in_the_order_of_the_files_names(shop, page, tmp_path):
    for number, stream in enumerate(good_parts("A1", 4), 8):
        write_trace(stream.trace, tmp_path / f"{number}.csv")
    form = open_form(shop, page, "lifelong", sorted(tmp_path.glob("*.csv")))
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message))

    form.get_by_label("whole life").check()
    form.get_by_role("button", name="Teach in as good").click()

    expect(page.locator("#outcome")).to_contain_text("so they teach it no life")
    assert "8.csv is the new edge, and 11.csv the worn one" in asked[0]
