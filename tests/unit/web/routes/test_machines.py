from urllib.parse import quote

from parts import part

AWKWARD = """=A1/ü "x" <b>'; 100% ?&#"""


def test_work_changes_field_by_field_and_is_never_laid_over_a_file(shop):
    address = f"machines/{quote(AWKWARD, '')}"
    shop.post(f"{address}/work", order="17", part="a", material="brass")
    shop.post(f"{address}/work", part="b", material=None)
    shop.post("machines/A1/work", material="brass")

    assert shop.get(address)["work"] == {"order": "17", "part": "b", "material": None, "tool": None}
    assert shop.verdict(part("A1")) == "ok"


def test_with_no_monitor_no_machine_is_shown_as_watched(shop):
    shop.make(part("A1"))
    shop.make(part("B", "missing"))

    listed = shop.get("machines")

    assert {machine["activity"] for machine in listed} == {"unwatched"}
    assert (listed[0]["name"], listed[0]["alarms"]["raised"]) == ("B", 1)


def test_a_machine_gives_each_drives_calibration(twin):
    drives = twin.get("machines/twin")["drives"]

    assert [each["drive"] for each in drives] == [
        "spindle",
        "spindle2",
        "spindle3",
        "x",
        "z",
        "c2_x",
        "c2_z",
    ]
    assert {each["calibrated_from"] for each in drives} == {"parameterisation"}
    assert all(each["calibration"]["load_role"] == each["signal"] for each in drives)
