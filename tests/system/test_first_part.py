from cutwatch import sim
from cutwatch.store.sql import tables
from parts import good_parts, parameterisation, part, save
from sites import eventually

OLD_SHAFT = sim.shaft(25.0, sim.CONDITIONS[1], [sim.Condition(0.3, 2.0, 180.0)] * 2, 16.0)
NEW_SHAFT = sim.shaft(22.0, sim.CONDITIONS[5], [sim.Condition(0.25, 1.5, 200.0)] * 2, 20.0)


def test_a_part_that_no_machine_has_made_is_watched_from_its_first_cut(running, tmp_path):
    running.plant.calibrate([parameterisation("A1", "veteran"), parameterisation("C", "novice")])
    old, _ = save(tmp_path, good_parts("A1", job=OLD_SHAFT, machine="veteran"), OLD_SHAFT)
    running.plant.learn(old)
    parts = [part("C", case, job=NEW_SHAFT, machine="novice") for case in ("ok", "breakage")]
    _, listing = save(tmp_path, parts, NEW_SHAFT)

    running.run("replay", "--list", listing, "--speed", "0")

    eventually(lambda: len(running.rows(tables.cuts, machine="novice")) == 6, "the cuts")
    live = {
        row.id: (row.verdict, row.record["watch"])
        for row in running.rows(tables.cuts, machine="novice")
    }
    good, broken = running.lines("check", "--list", listing, status=1)
    # The depth of the first turning pass depends on a blank that the program does not give.
    verdicts = ("ok", "unmonitored", "ok")
    assert [live[cut["id"]] for cut in good["cuts"]] == [(each, "scaled") for each in verdicts]
    assert [live[cut["id"]][0] for cut in broken["cuts"]] == [
        cut["verdict"] for cut in broken["cuts"]
    ]
    assert broken["verdict"] == "alarm"
