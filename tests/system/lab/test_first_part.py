from cutwatch.lab import demo
from cutwatch.store.sql import tables
from parts import good_parts, parameterisation, part, save
from sites import eventually


def test_a_part_that_no_machine_has_made_is_watched_from_its_first_cut(running, tmp_path):
    running.plant.calibrate([parameterisation("A1", "veteran"), parameterisation("C", "novice")])
    old, _ = save(tmp_path, good_parts("A1", job=demo.OLD_SHAFT, machine="veteran"), demo.OLD_SHAFT)
    running.plant.learn(old)
    parts = [part("C", case, job=demo.NEW_SHAFT, machine="novice") for case in ("ok", "breakage")]
    _, listing = save(tmp_path, parts, demo.NEW_SHAFT)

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
