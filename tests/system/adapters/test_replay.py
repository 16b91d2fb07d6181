from cutwatch.store.sql import tables
from parts import MILL_MAP, mill_files
from sites import eventually

NAMING = ["--machine", "mill", *(f"--map={role}={column}" for role, column in MILL_MAP.items())]


def test_real_milling_traces_alarm_once_on_each_air_or_shallow_cut_as_backtest_says(
    running, shared_data
):
    files = mill_files(shared_data)
    faulty = files["air"] + files["shallow"]
    others = sorted(files["ok"] + faulty)
    running.run("learn", *files["reference"], *NAMING)
    reports = running.lines("backtest", *others, *NAMING, status=1)

    running.run("replay", *others, *NAMING, "--speed", "0")

    eventually(lambda: len(running.rows(tables.cuts, machine="mill")) == 9 + len(others), "cuts")
    eventually(
        lambda: len(running.rows(tables.alarms, machine="mill", category="cut")) >= len(faulty),
        "alarms",
    )
    assert {report["file"]: len(report["alarms"]) for report in reports} == {
        str(file): int(file in faulty) for file in others
    }
    expected = [(a["id"], a["kind"], a["time_s"]) for report in reports for a in report["alarms"]]
    live = running.lines("alarms", "--machine", "mill")
    assert [(a["id"], a["kind"], a["time_s"]) for a in live] == expected
    archived = {row.id: row.verdict for row in running.rows(tables.cuts, machine="mill")}
    assert all(
        archived[cut["id"]] == cut["verdict"] for report in reports for cut in report["cuts"]
    )
