"""The API as an MES uses it."""

import csv
import io
from dataclasses import replace
from datetime import timedelta
from urllib.parse import quote

import polars as pl
import pytest

from cutwatch.admin import exports
from cutwatch.model.machine import Machine
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import cuts, machines
from cutwatch.telemetry.clock import now
from parts import FACING, good_parts, parameterisation, part, save, with_rows

AWKWARD = """=A1/ü "x" <b>'; 100% ?&#"""


def test_a_cursor_resumes_with_exactly_the_alarms_since(shop):
    first = [shop.make(part(name, "missing"))[1].id for name in ("A1", "A2", "A3")]
    one = shop.get("alarms", limit=2)
    two = shop.get("alarms", limit=2, cursor=one["cursor"])
    _, later = shop.make(part("B", "missing"))
    three = shop.get("alarms", cursor=two["cursor"])

    assert [[alarm["id"] for alarm in page["alarms"]] for page in (one, two, three)] == [
        first[:2],
        first[2:],
        [later.id],
    ]
    assert (one["more"], two["more"]) == (True, False)
    assert len(shop.get("alarms", machine=["A2", "B"], severity="critical")["alarms"]) == 2


def test_an_alarm_is_acknowledged_shelved_and_cleared_on_the_record(shop):
    _, alarm = shop.make(part("A1", "missing"))
    seen = shop.get("events")["cursor"]
    address = f"alarms/{alarm.id}"

    assert shop.client.post(f"/api/{address}/acknowledge").json()["status"]["acknowledged"]
    shop.post(f"{address}/shelve", minutes=30, who="Ada", why="trial cuts")
    shop.post(f"{address}/clear", who="Bo")
    shop.post(f"{address}/shelve", 409, minutes=30)

    steps = [(e["change"], e["who"], e["why"]) for e in shop.get("events", cursor=seen)["events"]]
    assert steps == [
        ("acknowledged", "local", None),
        ("shelved", "Ada", "trial cuts"),
        ("cleared", "Bo", None),
    ]
    assert shop.get(f"{address}/history")[-1]["change"] == "cleared"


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


def upload(shop, action, files, status=200, **fields):
    response = shop.client.post(f"/api/uploads/{action}", files=files, data=fields)
    assert response.status_code == status, response.text
    return response.json()


def test_uploads_calibrate_teach_check_and_plan_as_the_commands_do(shop, tmp_path):
    streams = [parameterisation("A1", "new"), part("A1", "groove", machine="new")]
    [idle, faulty, *good], _ = save(tmp_path, streams + good_parts("A1", machine="new"))
    names = {"machine": "new", "tool": FACING.tool, "material": FACING.material}
    program = ("program", (idle.program.name, idle.program.read_bytes()))

    def traces(*runs):
        return [*(("traces", ("run.csv", run.file.read_bytes())) for run in runs), program]

    upload(shop, "calibrate", traces(idle), **names)
    assert upload(shop, "program", [program], **names)["share"] == 0
    [operation] = upload(shop, "learn", traces(*good), **names)["operations"]
    checked = upload(shop, "check", traces(faulty, good[0]), **names)

    assert (operation["reference_count"], operation["context"]["program"]) == (9, "facing-4.mpf")
    assert [each["verdict"] for each in checked] == ["alarm", "ok"]
    assert checked[0]["alarms"][0]["id"] == next(shop.plant.check([faulty])).alarms[0].id
    assert upload(shop, "program", [program], **names)["share"] == 1


def test_an_uploads_name_is_only_a_label_and_a_bad_file_stores_nothing(shop, tmp_path):
    target = tmp_path / "elsewhere.csv"
    files = [("traces", (f"../../../..{target}", b"no,trace\n1,2\n"))]

    refusal = upload(shop, "learn", files, 422, machine="new")["detail"]

    assert refusal.startswith("elsewhere.csv: ")
    assert "cutwatch-upload" not in refusal
    assert not target.exists()
    with shop.database.read() as connection:
        assert machines.find(connection, "new") is None


def test_an_uploaded_subprogram_is_found_by_its_name(shop):
    main = ("program", ("job.mpf", b"G18 G95 T1 S900 M3\nG0 X40 Z0\nFACE\nM30\n"))
    called = ("subprograms", ("face.spf", b"G1 X2 F0.2\nM17\n"))

    assert len(upload(shop, "program", [main, called], machine="A1")["cuts"]) == 1


@pytest.mark.parametrize(
    ("path", "query", "status"),
    [
        ("alarms", {"limit": 0}, 422),
        ("alarms", {"cursor": 10**30}, 422),
        ("alarms", {"since": "0001-01-01T00:00+05:00"}, 422),
        ("alarms/none", {}, 404),
        ("cuts", {"cursor": "9" * 40}, 422),
        ("cuts", {"machine": "a\0"}, 400),
        ("cuts/none/curve", {}, 404),
        ("operations/none/preview", {"sensitivity": 1}, 404),
        ("operations/none/preview", {"sensitivity": "nan"}, 422),
        ("live", {"machine": "none"}, 404),
    ],
)
def test_a_bad_query_gets_one_message(shop, path, query, status):
    assert isinstance(shop.get(path, status, **query)["detail"], str)


@pytest.mark.parametrize(
    "body",
    [
        '{"minutes": NaN}',
        '{"minutes": 5, "wyh": "typo"}',
        '{"minutes": 5, "why": "\\ud800"}',
        '{"minutes": 5, "who": "a\\nb"}',
        '{"until": "2001-01-01T00:00:00Z"}',
        f'{{"until": "{(now() + timedelta(days=1)).replace(tzinfo=None).isoformat()}"}}',
        "[" * 30_000,
        "{}",
    ],
    ids=range(8),
)
def test_a_bad_body_gets_one_message_and_changes_nothing(shop, body):
    _, alarm = shop.make(part("A1", "missing"))
    json = {"Content-Type": "application/json"}

    response = shop.client.post(f"/api/alarms/{alarm.id}/shelve", content=body, headers=json)

    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)
    assert shop.get(f"alarms/{alarm.id}")["status"]["state"] == "raised"


def test_every_page_shows_awkward_names_as_text(shop):
    names = {"machine": AWKWARD, "part": AWKWARD, "tool": AWKWARD, "program": AWKWARD}
    shop.plant.learn(good_parts("A1", **names))
    cut, alarm = shop.make(part("A1", "missing", **names))
    shop.post(f"alarms/{alarm.id}/verdict", alarm="false", who=AWKWARD, why=AWKWARD)
    pages = {"alarm": {"id": alarm.id}, "cut": {"id": cut.id}, "operation": {"id": cut.operation}}
    pages |= {"machine": {"name": AWKWARD}, "part": {"name": AWKWARD}, "alarms": {"show": "all"}}
    pages |= {name: {} for name in ("", "cuts", "operations", "similarity", "uploads")}

    for name, query in pages.items():
        page = shop.client.get(f"/{name}", params=query).text
        assert "&lt;b&gt;&#39;; 100%" in page, name
        assert "<b>'" not in page, name
