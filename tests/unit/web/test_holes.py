import csv
import io

from cutwatch.admin import exports
from cutwatch.admin.doctor.ledger import check_ledger
from ledgers import Bench, monitor_reports
from parts import part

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

    assert ("alarm", "alarm") in rows_of(shop, part="struck")
    assert rows_of(shop).count(("alarm", "alarm")) == 1
    assert {verdict for _, verdict in rows_of(shop, verdict="ok")} == {"ok"}


def test_taught_cuts_are_exported_only_on_request_and_say_what_they_are(shop):
    shop.make(part("A1", "collision", part="struck"))
    text = shop.client.get("/api/exports/cuts.csv", params={"taught": True}).text

    assert {row["taught"] for row in csv.DictReader(io.StringIO(text))} == {"true"}
    assert len(rows_of(shop)) < len(rows_of(shop, taught=True))
