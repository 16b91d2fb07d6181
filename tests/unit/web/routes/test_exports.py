import csv
import io

import polars as pl

from cutwatch.admin import exports
from cutwatch.admin.doctor.ledger import check_ledger
from ledgers import Bench, monitor_reports
from parts import SUB_SPINDLE_TOOL, part

AWKWARD = """=A1/ü "x" <b>'; 100% ?&#"""


def test_exports_hold_every_row_and_text_stays_text(shop, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 4)
    _, alarm = shop.make(part("A1", "missing", part=AWKWARD))
    shop.post(f"alarms/{alarm.id}/verdict", alarm="true", who="@Ada", why="-1;+2\n=3")

    def table(name):
        text = shop.client.get(f"/api/exports/{name}.csv").content.decode("utf-8-sig")
        exact = shop.client.get(f"/api/exports/{name}.parquet").content
        return list(csv.DictReader(io.StringIO(text))), pl.read_parquet(exact).to_dicts()

    [row], [exact] = table("alarms")
    assert (row["part"], row["called_by"]) == (f"'{AWKWARD}", "'@Ada")
    assert row["comment"] == "'-1;'+2\n'=3"
    assert float(row["value"]) == exact["value"] == alarm.value
    assert (exact["part"], exact["time"]) == (AWKWARD, alarm.time)
    rows, exact = table("cuts")
    listed = [cut["id"] for cut in shop.get("cuts")["cuts"]]
    assert [row["id"] for row in rows] == [row["id"] for row in exact] == listed
    none = shop.client.get("/api/exports/cuts.parquet", params={"machine": "nobody"})
    assert pl.read_parquet(none.content).shape == (0, len(exports.CUT_COLUMNS))


NAME = "<i>=lost"


def rows_of(shop, **query):
    text = shop.client.get("/api/exports/cuts.csv", params=query).content.decode("utf-8-sig")
    return [(row["row"], row["verdict"]) for row in csv.DictReader(io.StringIO(text))]


def test_a_hole_shows_wherever_its_part_or_its_machine_does(shop):
    bench = Bench(shop.database)
    bench.play(part("A1", seed=102, part="sound"))
    bench.play(part("A1", part=NAME))
    bench.archiving = False
    bench.play(part("A1", seed=101, part=NAME))
    monitor_reports(shop.database)

    [hole] = shop.get("ledger", holes=True)
    record = shop.get(f"parts/{NAME}")

    assert (hole["state"], hole["reason"], hole["parts"]) == ("unwatched", "not_archived", [NAME])
    assert (record["verdict"], record["holes"]) == ("unmonitored", [hole])
    assert shop.get("machines/A1")["holes"] == [hole]
    assert rows_of(shop, part=NAME) == [("hole", "unmonitored"), ("cut", "ok")]
    assert rows_of(shop, part="sound") == [("cut", "ok")]
    for path, name in (("/part", NAME), ("/machine", "A1")):
        page = shop.client.get(path, params={"name": name}).text
        assert hole["message"] in page
        assert NAME not in page
    [finding] = check_ledger(shop.database)
    assert (finding.level, hole["message"] in finding.message) == ("warning", True)
    shop.get("ledger", 404, machine="misspelt")


def test_the_export_of_a_part_holds_its_collision(shop, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    shop.make(part("A1", "collision", part="struck"))
    for seed in range(101, 105):
        shop.make(part("A1", seed=seed, part="sound"))

    assert ("cut", "alarm") in rows_of(shop, part="struck")
    assert rows_of(shop).count(("cut", "alarm")) == 1
    assert {verdict for _, verdict in rows_of(shop, verdict="ok")} == {"ok"}


def test_taught_cuts_are_exported_only_on_request_and_say_what_they_are(shop):
    shop.make(part("A1", "collision", part="struck"))
    text = shop.client.get("/api/exports/cuts.csv", params={"taught": True}).text

    assert {row["taught"] for row in csv.DictReader(io.StringIO(text))} == {"true"}
    assert len(rows_of(shop)) < len(rows_of(shop, taught=True))


def test_exports_name_channel_cause_and_reason(twin):
    def rows(name, **query):
        content = twin.client.get(f"/api/exports/{name}.parquet", params=query).content
        return pl.read_parquet(content).filter(tool=SUB_SPINDLE_TOOL).to_dicts()

    [alarm], [cut] = rows("alarms", severity="critical"), rows("cuts", channel=2, verdict="alarm")

    assert (alarm["channel"], alarm["cause"]) == (2, "breakage")
    assert (cut["channel"], cut["spindle"], cut["reason"]) == (2, 2, alarm["message"])
    assert cut["reason_code"] == alarm["findings"].split(", ")[-1]
    assert rows("cuts", channel=1) == []


def test_both_exports_name_the_operation_and_the_likely_cause(shop):
    cut, _ = shop.make(part("A1", "missing"))

    for name in ("alarms", "cuts"):
        [row] = pl.read_csv(shop.client.get(f"/api/exports/{name}.csv").content).to_dicts()
        assert (row["operation"], row["cause"]) == (cut.operation, "no_contact")
