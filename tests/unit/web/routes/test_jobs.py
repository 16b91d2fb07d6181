import pytest
import sqlalchemy as sa

from cutwatch.jobs import job_view
from cutwatch.store.sql import tables
from parts import SUB_SPINDLE_TOOL, part


def test_a_job_has_its_latest_part_with_every_channel_and_load(twin):
    [listed] = twin.get("jobs", machine="twin ")["jobs"]
    job = twin.get("job", machine="twin")

    cycle, first = job["cycle"], job["cycle"][0]
    assert (first["start_s"], {cut["channel"] for cut in cycle}) == (0, {1, 2})
    assert {cut["tool"] for cut in cycle if cut["verdict"] == "alarm"} == {SUB_SPINDLE_TOOL}
    assert {"spindle_torque", "z_current"} <= first["loads"].keys()
    assert first["start_s"] <= first["times_s"][0] < first["times_s"][-1] <= first["end_s"]
    assert len(job["operations"]) == listed["operations"]
    assert job["operations"][0]["operation"]["id"] == first["operation"]


def test_a_long_cycle_is_read_in_part_and_one_without_samples_is_still_shown(twin, monkeypatch):
    def points():
        return [len(cut["times_s"]) for cut in twin.get("job", machine="twin")["cycle"]]

    whole = points()
    monkeypatch.setattr(job_view, "MOST_PIECES", 5)
    assert 0 < sum(map(bool, points())) <= 5 < sum(map(bool, whole))

    with twin.writing() as connection:
        connection.execute(sa.delete(tables.cut_samples))
    assert points() == [0] * len(whole)
    assert "no longer kept" in twin.client.get("/job?machine=twin").text


def test_an_operation_says_how_often_it_alarms_and_how_often_falsely(shop):
    shop.make(part("A1", part="P1"))
    cut, alarm = shop.make(part("A1", "groove", part="P2"))
    shop.post(f"cuts/{cut.id}/verdict", cut="good")
    named = {"machine": "A1", "program": cut.context.program}

    [operation] = shop.get("job", **named)["operations"]

    assert operation["tally"] | {"newest": alarm.cut} == {
        "cuts": 2,
        "alarms": 1,
        "false_alarms": 1,
        "unmonitored": 0,
        "newest": cut.id,
    }
    assert shop.get("job", **named, part="P1")["cycle"][0]["verdict"] == "ok"
    shop.get("job", 404, **named, part="P3")
    shop.get("job", 404, machine="A1", program="absent")


def test_the_alarms_and_cuts_of_a_removed_operation_still_open(shop):
    cut, alarm = shop.make(part("A1", "groove"))

    shop.post(f"operations/{cut.operation}/remove")

    own = f"/alarm?id={alarm.id}", f"/cut?id={cut.id}", f"/api/cuts/{cut.id}/curve"
    for address in (*own, "/reports", "/api/exports/alarms.csv", "/machine?name=A1"):
        assert shop.client.get(address).status_code == 200, address
    assert shop.post(f"cuts/{cut.id}/verdict", cut="good")["operation"]


def test_each_change_needs_its_role_and_is_recorded_under_its_caller(shop):
    operation = shop.make(part("A1"))[0].operation
    client, tokens = shop.open(sign_in=True), {x: shop.token(x) for x in ("operator", "engineer")}

    def status(path, role, **body):
        return client.post(f"/api/{path}", json=body, headers=tokens[role]).status_code

    for path, body in {
        f"operations/{operation}/exclude": {},
        f"operations/{operation}/sensitivity": {"sensitivity": 0.8},
        "machines/B/rename": {"name": "B2"},
    }.items():
        assert (status(path, "operator", **body), status(path, "engineer", **body)) == (403, 200)
    assert status("machines/A1/rework", "operator", on=True, who="bo", why="batch 7") == 200

    assert [(x["who"], x["summary"]) for x in shop.get("changes")] == [
        ("operator, for bo", "switched rework on for 30 minutes"),
        ("engineer", "renamed it from B"),
        ("engineer", "set the sensitivity to 0.8"),
        ("engineer", "excluded it"),
    ]


def test_the_board_follows_a_rename_and_a_removal_which_must_be_confirmed(shop):
    shop.make(part("A1", "groove"))

    def alarmed():
        return {
            x["name"]: bool(x["alarms"]["first"]) for x in shop.get("machines") if x["last_cut"]
        }

    assert alarmed() == {"A1": True}
    shop.post("machines/A1/rename", name="cell/2 ")
    assert alarmed() == {"cell/2": True}
    shop.post("machines/cell/2/remove", 422, confirm="A1")
    shop.post("machines/cell/2/remove", confirm="cell/2")
    shop.get("machines/cell/2", 404)


@pytest.mark.parametrize("content", [b"", b"SQLite format 3\0 and no more"])
def test_an_upload_that_is_no_limits_file_is_refused_by_its_name(shop, content):
    answer = shop.client.post("/api/uploads/limits", files={"file": ("a1.limits", content)})

    assert answer.status_code == 422
    assert answer.json()["detail"].startswith("a1.limits: not a cutwatch limits file")
