from dataclasses import replace
from urllib.parse import quote

import pytest

from cutwatch.model.machine import Machine
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import cuts
from parts import FACING as JOB
from parts import (
    SUB_SPINDLE_TOOL,
    good_parts,
    made_whole,
    part,
    planned,
    whole_part,
    with_rows,
    with_signals,
)

AWKWARD = """=A1/ü "x" <b>'; 100% ?&#"""


def test_pages_of_cuts_miss_none_even_at_one_instant(shop):
    cut, _ = shop.make(part("A2"))
    with shop.writing() as connection:
        for number in range(6):
            twin = replace(cut, id=f"twin{number}")
            cuts.add_rows(connection, [cuts.row_of(twin, Machine(name="A2"))])
    listed, query = [], {}
    while query.get("cursor", True):
        page = shop.get("cuts", machine="A2", limit=2, **query)
        listed += [each["id"] for each in page["cuts"]]
        query = {"cursor": page["cursor"]}

    assert len(listed) == len(set(listed)) == 7


def test_a_parts_record_is_ok_only_if_every_cut_was_watched_and_ok(shop):
    whole = part("A1", seed=101, part="lost")
    middle = len(whole.trace) // 2
    shop.make(with_rows(whole, [*range(middle), *range(middle + 40, len(whole.trace))]))
    shop.make(part("A1", seed=102, part="lost"))
    shop.make(part("A1", seed=103, part=AWKWARD))
    shop.make(part("A1", "groove", part="grooved"))
    shop.make(part("A2", "collision", part="struck"))

    def record(name):
        found = shop.get(f"parts/{quote(name, '')}")
        return found["verdict"], found["every_cut_watched"], found["every_cut_ok"]

    assert record(AWKWARD) == ("ok", True, True)
    assert record("lost") == ("unmonitored", False, False)
    assert record("grooved") == ("alarm", True, False)
    assert record("struck")[::2] == ("alarm", False)
    shop.get("parts/unheard-of", 404)


def test_a_persons_word_changes_a_parts_record_and_a_lost_link_spoils_it(shop):
    _, alarm = shop.make(part("A1", "groove", part="1"))
    good, _ = shop.make(part("A1", part="2"))
    shop.make(part("A1", seed=101, part="3"))
    lost = replace(alarm, id="lost", category="link", kind="signal_lost", cut=None, part="3")

    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")
    shop.post(f"cuts/{good.id}/verdict", cut="bad")
    with shop.writing() as connection:
        alarms.add(connection, lost)

    assert [shop.get(f"parts/{n}")["verdict"] for n in "123"] == ["ok", "alarm", "unmonitored"]


def again(stream):
    """The same fault in the next part: another stream, with a little more load."""
    return with_signals(stream, spindle_torque=1.02 * stream.trace.signals["spindle_torque"])


@pytest.mark.parametrize("machine", ["A1", "B"], ids=["own limits", "borrowed limits"])
@pytest.mark.parametrize("case", ["groove", "inclusion", "worn"])
def test_after_a_false_alarm_a_like_cut_passes_and_a_missing_tool_does_not(shop, machine, case):
    odd = part(machine, case)
    cut, alarm = shop.make(odd)

    shop.post(f"alarms/{alarm.id}/verdict", alarm="false", who="Ada", why="the blank was odd")
    assert shop.plant.recompute().alarms == []

    assert shop.get(f"cuts/{cut.id}")["role"] == "reference"
    assert shop.get(f"cuts/{cut.id}/curve", limits="now")["verdict"] == "ok"
    assert shop.verdict(again(odd)) == "ok"
    assert shop.verdict(part(machine, "ok", 101)) == "ok"
    assert shop.verdict(part(machine, "missing")) == "alarm"


def test_a_false_alarm_widens_only_the_side_that_the_cut_left(shop):
    good, _ = shop.make(part("A1"))
    _, alarm = shop.make(part("A1", "groove"))

    shop.post(f"alarms/{alarm.id}/verdict", alarm=False)

    then, now = (shop.get(f"cuts/{good.id}/curve", limits=x)["curve"] for x in ("then", "now"))
    at = next(index for index, path in enumerate(then["path"]) if path > alarm.path + 0.3)
    assert now["low"][at] < 0.3 * then["low"][at]
    assert now["high"][at] < 1.2 * then["high"][at]


def test_calling_the_cut_bad_later_takes_it_out_again(shop):
    odd = part("A1", "groove")
    cut, alarm = shop.make(odd)
    first = shop.post(f"alarms/{alarm.id}/verdict", alarm="false")

    second = shop.post(f"cuts/{cut.id}/verdict", cut="bad", who="Bo")

    assert second["limit_version"] > first["limit_version"] > alarm.limit_version
    assert shop.verdict(odd) == "alarm"
    assert shop.get(f"alarms/{alarm.id}")["call"]["who"] == "Bo"


def test_a_true_alarm_is_acknowledged_and_changes_no_limits(shop):
    cut, alarm = shop.make(part("A1", "breakage"))

    assert shop.post(f"alarms/{alarm.id}/verdict", alarm="true")["limit_version"] is None

    assert shop.get(f"alarms/{alarm.id}")["status"]["state"] == "acknowledged"
    assert shop.get(f"operations/{cut.operation}")["limit_version"] == alarm.limit_version


def test_a_disturbed_cut_never_becomes_a_reference(shop):
    cut, _ = shop.make(part("A1", "hold"))

    assert "the feed was held" in shop.post(f"cuts/{cut.id}/verdict", cut="good")["message"]
    assert shop.get(f"cuts/{cut.id}")["role"] is None


def test_an_alarm_whose_cut_is_still_running_cannot_be_judged_yet(shop):
    [alarm] = next(shop.plant.check([part("A1", "missing")])).alarms
    with shop.writing() as connection:
        alarms.add(connection, alarm)

    assert "still running" in shop.post(f"alarms/{alarm.id}/verdict", 409, alarm="false")["detail"]
    assert shop.get(f"alarms/{alarm.id}")["call"] is None


@pytest.mark.parametrize("with_plan", [False, True])
def test_an_alarm_is_redrawn_with_the_limits_that_raised_it(shop, with_plan):
    def named(stream):
        return planned(stream, JOB.program) if with_plan else stream

    shop.plant.learn(map(named, good_parts("A1")))
    cut, alarm = shop.make(named(part("B", "inclusion")))
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")

    drawn = shop.get(f"cuts/{cut.id}/curve")

    curve = drawn["curve"]
    at = min(range(len(curve["path"])), key=lambda i: abs(curve["path"][i] - alarm.path))
    assert (drawn["verdict"], drawn["note"]) == ("alarm", None)
    assert curve["value"][at] == pytest.approx(alarm.value, rel=0.01)
    assert curve["high"][at] == pytest.approx(alarm.limit, rel=0.01)


def test_a_curve_says_so_when_it_cannot_be_redrawn_as_it_was(shop):
    cut, _ = shop.make(part("A1", "inclusion"))
    shop.plant.set_sensitivity(0.25, machine="A1")

    assert "has changed since" in shop.get(f"cuts/{cut.id}/curve")["note"]


FAULTS = [(case, seed) for case in ("breakage", "missing") for seed in range(101, 106)]


@pytest.mark.parametrize("machine", ["A1", "B"], ids=["own limits", "borrowed limits"])
def test_a_true_fault_that_is_called_false_leaves_the_limits_as_they_are(shop, machine):
    before = shop.make(part(machine, "ok", 99))[0].limit_versions

    for case, would_pass in (("breakage", "load"), ("missing", "a missing tool")):
        cut, alarm = shop.make(part(machine, case))
        answer = shop.post(f"alarms/{alarm.id}/verdict", alarm="false")
        shown = shop.get(f"cuts/{cut.id}")
        assert "the limits stay as they are" in answer["message"]
        assert (shown["role"], shown["would_pass"] in answer["message"]) == ("held", True)
        assert would_pass in shown["would_pass"] or "broken" in shown["would_pass"]

    assert {shop.verdict(part(machine, *fault)) for fault in FAULTS} == {"alarm"}
    good, _ = shop.make(part(machine, "ok", 98))
    assert (good.verdict, good.limit_versions) == ("ok", before)
    assert shop.get(f"operations/{shown['operation']}")["held"] == 2


def test_an_engineer_can_admit_a_held_cut_and_what_that_blinds_is_unmonitored(shop):
    cut, alarm = shop.make(part("A1", "missing"))
    assert "held" in shop.post(f"cuts/{cut.id}/admit", 409)["detail"]
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")
    assert "Admit anyway" in shop.client.get("/cut", params={"id": cut.id}).text

    answer = shop.post(f"cuts/{cut.id}/admit", who="Eve")

    assert "unmonitored" in answer["message"]
    assert shop.get(f"cuts/{cut.id}")["admitted_by"] == "Eve"
    assert "ok" not in {shop.verdict(part("A1", case, 101)) for case in ("ok", "missing")}
    shop.post(f"cuts/{cut.id}/verdict", cut="bad")
    assert [shop.verdict(part("A1", case, 101)) for case in ("ok", "missing")] == ["ok", "alarm"]


@pytest.mark.parametrize("case", ["missing", "breakage", "worn"])
def test_after_an_alarm_the_chart_keeps_the_limits_as_taught(shop, case):
    cut, alarm = shop.make(part("A1", case))

    curve = shop.get(f"cuts/{cut.id}/curve")["curve"]

    columns = (curve[name] for name in ("path", "value", "low", "high", "expected"))
    after = [
        (value, low, high, expected)
        for path, value, low, high, expected in zip(*columns, strict=True)
        if value is not None and alarm.path + 1.5 < path < alarm.path + 3
    ]
    assert len(after) > 10
    assert all(low < expected < high for _, low, high, expected in after)
    assert not any(low <= value <= high for value, low, high, _ in after)


def test_taught_cuts_are_no_production(shop):
    shop.plant.learn([*good_parts("A2", 8), part("A2", "breakage")])
    made, _ = shop.make(part("A2"))

    assert [cut["id"] for cut in shop.get("cuts", machine="A2")["cuts"]] == [made.id]
    assert len(shop.client.get("/api/exports/cuts.csv?machine=A2").text.splitlines()) == 2
    taught = shop.get("cuts", machine="A2", taught=True)["cuts"]
    assert sorted(cut["role"] for cut in taught) == ["outlier", *["reference"] * 8]
    assert {(cut["taught"], cut["verdict"]) for cut in taught} == {(True, "unmonitored")}


def test_with_two_references_left_no_fault_is_ok(shop):
    cut, _ = shop.make(part("A1"))
    for each in shop.get("cuts", operation=cut.operation, role="reference")["cuts"][:7]:
        shop.post(f"cuts/{each['id']}/verdict", cut="bad")

    faults = (part("A1", case, seed) for case in ("worn", "inclusion") for seed in range(100, 105))

    assert {report.verdict for report in shop.plant.check(faults)} == {"unmonitored"}
    assert shop.verdict(part("A1", seed=101)) == "ok"


def test_confirming_every_reference_does_not_let_a_breakage_in(shop):
    cut, alarm = shop.make(part("A1", "breakage"))
    for each in shop.get("cuts", operation=cut.operation, role="reference")["cuts"]:
        shop.post(f"cuts/{each['id']}/verdict", cut="good")

    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")

    assert shop.get(f"cuts/{cut.id}")["role"] == "held"
    assert shop.verdict(part("A1", seed=101)) == "ok"


def test_each_turrets_cuts_are_listed_under_its_own_channel_and_tool(twin):
    true = made_whole("breakage", 100, SUB_SPINDLE_TOOL).cuts

    for channel in (1, 2):
        listed = twin.get("cuts", channel=channel)["cuts"]
        assert {cut["channel"] for cut in listed} == {channel}
        made = {(cut.tool, cut.spindle) for cut in true if cut.channel == channel}
        assert {(cut["tool"], cut["spindle"]) for cut in listed} == made
    twin.get("cuts", 422, channel=5)


def test_a_cut_gives_its_reasons_as_sentences_and_as_codes(twin):
    twin.make(with_signals(whole_part(), c2_x_current=None, c2_z_current=None))

    shared = next(c for c in twin.get("cuts")["cuts"] if c["reason_code"] == "spindle_shared")
    [broken] = twin.get("cuts", channel=2, verdict="alarm")["cuts"]

    assert shared["reason"] == "another channel was cutting on the same spindle"
    assert isinstance(shared["disturbance"], str)
    assert broken["reason_code"] == broken["findings"][-1]["kind"]
