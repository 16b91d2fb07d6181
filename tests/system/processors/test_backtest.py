from cutwatch import sim
from cutwatch.api import Run
from cutwatch.store.sql import tables
from cutwatch.traces import write_trace
from sites import eventually

MACHINE = "backtested"


def test_it_agrees_with_the_live_plant_alarm_for_alarm(running, tmp_path):
    job, line = sim.random_job(2, turrets=2), sim.LineOptions(fault_rate=0.6, operator_rate=0)
    files = [tmp_path / f"{number}.parquet" for number in range(15)]
    parts = sim.production(sim.random_centre(2), job, len(files), seed=2, line=line)
    for file, part in zip(files, parts, strict=True):
        write_trace(part.trace, file)
    running.plant.learn(Run(file, MACHINE) for file in files[:9])

    lines = running.lines("backtest", *files[9:], "--machine", MACHINE, status=1)
    assert len(running.rows(tables.cuts, machine=MACHINE, taught=False)) == 0
    running.run("replay", *files[9:], "--machine", MACHINE, "--speed", 0)

    def live_verdicts():
        rows = running.rows(tables.cuts, machine=MACHINE, taught=False)
        return {row.id: row.verdict for row in rows} if len(rows) >= len(verdicts) else None

    def essence(alarms):
        names = ("id", "time_s", "kind", "severity", "cause", "message")
        return sorted(tuple(alarm[name] for name in names) for alarm in alarms)

    verdicts = {cut["id"]: cut["verdict"] for line in lines for cut in line["cuts"]}
    assert eventually(live_verdicts) == verdicts
    expected = essence(alarm for line in lines for alarm in line["alarms"])
    assert len(expected) >= 3
    eventually(lambda: len(running.answers("alarms", "--machine", MACHINE)) >= len(expected))
    assert essence(running.answers("alarms", "--machine", MACHINE)) == expected
