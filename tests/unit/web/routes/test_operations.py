from cutwatch.store.sql.archive import machines, versions
from cutwatch.telemetry.clock import now
from parts import SUB_SPINDLE_TOOL, good_parts, parameterisation, part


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


def test_an_operation_names_its_channel_spindle_tool_and_signal(twin):
    found = twin.get("operations", machine="twin")["operations"]

    back = {
        (o["channel"], o["spindle"], o["signal"]) for o in found if o["tool"] == SUB_SPINDLE_TOOL
    }
    assert back == {(2, 2, "spindle2_torque")}


def test_rolling_back_to_an_empty_version_and_forward_ends_the_learning(shop):
    cut, _ = shop.make(part("A1"))
    address = f"operations/{cut.operation}"
    with shop.writing() as connection:
        known = versions.get_operation(connection, cut.operation)
        empty = versions.add(connection, known.limits(machines.find(connection, "A1")), [], now())

    assert shop.post(f"{address}/roll-back", version=empty)["state"] == "learning"
    shop.make(part("A1", seed=101))
    forward = shop.post(f"{address}/roll-back", version=known.limit_version)

    assert (forward["state"], forward["reference_count"]) == ("confirmed", 9)
    assert forward["candidates"] == 0
    assert shop.verdict(part("A1", "groove")) == "alarm"
