"""What a person's word, a roll-back and a sensitivity do to the limits."""

import pytest

from cutwatch.store.sql.alarms import alarms
from parts import FACING as JOB
from parts import good_parts, parameterisation, part, planned, with_signals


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


def test_an_operation_that_loses_its_references_learns_again(shop):
    cut, _ = shop.make(part("A1"))
    for each in shop.get("cuts", operation=cut.operation, role="reference")["cuts"][:7]:
        shop.post(f"cuts/{each['id']}/verdict", cut="bad")

    assert shop.get(f"operations/{cut.operation}")["state"] == "learning"


def test_a_roll_back_outlasts_recomputes_and_later_changes_build_on_it(shop):
    odd = part("A1", "groove")
    cut, alarm = shop.make(odd)
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")

    shop.post(f"operations/{cut.operation}/roll-back", version=alarm.limit_version)
    shop.plant.recompute()

    versions = shop.get(f"operations/{cut.operation}/limits")
    assert [(len(v["references"]), v["current"]) for v in versions] == [(10, False), (9, True)]
    assert shop.verdict(odd) == "alarm"
    [operation] = shop.plant.learn(good_parts("A1", 1, first=20)).operations
    assert operation.limit_version > versions[0]["version"]
    assert shop.verdict(odd) == "alarm"


def test_a_roll_back_refuses_a_foreign_version_and_one_from_an_old_calibration(shop):
    cut, _ = shop.make(part("A1"))
    [own] = cut.limit_versions
    other = max({each["limit_version"] for each in shop.get("operations")["operations"]} - {own})
    run = parameterisation("A2", "A1")
    shop.plant.calibrate([run])

    shop.post(f"operations/{cut.operation}/roll-back", 404, version=other)
    refusal = shop.post(f"operations/{cut.operation}/roll-back", 409, version=own)
    assert "calibration" in refusal["detail"]


def test_the_preview_says_what_the_sensitivity_then_does_and_stores_nothing(shop):
    streams = [part("A1", case, 100 + n) for n, case in enumerate(["ok", "worn", "groove"] * 2)]
    made = [shop.make(stream)[0] for stream in streams]
    address = f"operations/{made[0].operation}"

    outcomes = []
    for sensitivity in (0.25, 4):
        before = shop.get(address)
        preview = shop.get(f"{address}/preview", sensitivity=sensitivity)
        assert shop.get(address) == before
        shop.post(f"{address}/sensitivity", sensitivity=sensitivity)
        would_be = {each["cut"]: each["would_be"] for each in preview}
        outcomes.append([would_be[cut.id] for cut in made])
        assert outcomes[-1] == [shop.verdict(stream) for stream in streams]
    assert outcomes[0].count("alarm") < outcomes[1].count("alarm")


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
    shop.plant.set_sensitivity(0.5, machine="A1")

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


def test_neither_a_roll_back_nor_teaching_brings_back_a_cut_that_was_called_bad(shop):
    odd = part("A1", "groove")
    cut, alarm = shop.make(odd)
    with_it = shop.post(f"alarms/{alarm.id}/verdict", alarm="false")["limit_version"]
    shop.post(f"cuts/{cut.id}/verdict", cut="bad")

    rolled = shop.post(f"operations/{cut.operation}/roll-back", version=with_it)
    assert (rolled["reference_count"], shop.verdict(odd)) == (9, "alarm")

    learned = shop.plant.learn([odd])
    assert [each.disturbance for _, each in learned.skipped] == ["a person has called it bad"]
    assert (learned.operations[0].reference_count, shop.verdict(odd)) == (9, "alarm")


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


def test_a_roll_back_ends_an_engineers_admission(shop):
    cut, alarm = shop.make(part("A1", "missing"))
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false")
    shop.post(f"cuts/{cut.id}/admit")
    shop.post(f"operations/{cut.operation}/roll-back", version=alarm.limit_version)

    shop.post(f"cuts/{cut.id}/verdict", cut="good")

    assert shop.get(f"cuts/{cut.id}")["role"] == "held"


def test_cuts_that_waited_are_judged_once_a_roll_back_brings_limits(shop):
    good, _ = shop.make(part("A1"))
    shop.plant.learn(good_parts("A1", 1), replace=True)
    missed, _ = shop.make(part("A1", "missing"))
    assert shop.plant.recompute().alarms == []

    shop.post(f"operations/{good.operation}/roll-back", version=good.limit_versions[0])

    assert [alarm.cut for alarm in shop.plant.recompute().alarms] == [missed.id]
