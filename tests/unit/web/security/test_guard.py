"""Who may reach the console, and what they may do."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.errors import InputError
from cutwatch.store.sql import accounts
from cutwatch.telemetry.clock import now
from cutwatch.web.security import access, guard
from cutwatch.web.server import needs_sign_in
from parts import part

PASSWORD = "seven red lathes"
ENGINEERS_ONLY = ("admit", "roll-back", "sensitivity", "uploads", "resend")
ENGINEERS_ONLY += ("/operations/", "/rename", "/remove", "/overrides")


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "COST", (2**8, 8, 1))


def command(shop, *arguments, typed=None, status=0):
    home = ["--home", str(shop.plant.settings.home)]
    result = CliRunner().invoke(main, [*home, *arguments], input=typed)
    assert result.exit_code == status, result.output
    return result.output


def routes(shop):
    """Every method and address of the API, so that a new route is tested without being listed."""
    paths = shop.get("openapi.json")["paths"].items()
    return [(verb, re.sub(r"\{.*?\}", "x", path)) for path, verbs in paths for verb in verbs]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_sign_in_unless_asked(shop, host):
    assert not needs_sign_in(shop.database, host, asked=False)
    shop.token("viewer")
    assert needs_sign_in(shop.database, host, asked=True)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "localhost.example"])
def test_any_other_address_is_refused_until_someone_can_sign_in(shop, host):
    with pytest.raises(InputError, match="no user or token"):
        needs_sign_in(shop.database, host, asked=False)
    shop.token("viewer")
    assert needs_sign_in(shop.database, host, asked=False)


def test_with_sign_in_no_route_answers_a_stranger(shop):
    client = shop.open(sign_in=True)
    for verb, path in [*routes(shop), ("get", "/api/openapi.json")]:
        for headers in ({}, {"Authorization": "Bearer cw_guess"}, {"Cookie": "cutwatch=guess"}):
            assert client.request(verb, path, headers=headers).status_code == 401, path
    assert client.get("/alarms?show=all").headers["location"].startswith("/sign-in?")


@pytest.mark.parametrize("role", accounts.ROLES)
def test_each_role_may_do_its_share_and_no_more(shop, role):
    client, headers = shop.open(sign_in=True), shop.token(role)
    for verb, path in routes(shop):
        needs = "engineer" if any(word in path for word in ENGINEERS_ONLY) else "operator"
        allowed = verb == "get" or role in (needs, "engineer")
        status = client.request(verb, path, headers=headers, json={}).status_code
        assert (status not in (401, 403)) == allowed, path


def test_a_user_signs_in_acts_in_their_own_name_and_is_locked_out_on_removal(shop):
    _, alarm = shop.make(part("A1", "missing"))
    command(shop, "users", "add", "ada", "--role", "operator", typed=f"{PASSWORD}\n")
    client = shop.open(sign_in=True, address="https://console.example")

    assert client.post("/sign-in", data={"name": "ada", "password": "guess"}).status_code == 401
    entry = client.post(
        "/sign-in", data={"name": "ada", "password": PASSWORD, "back": "//x.example"}
    )
    client.post(f"/api/alarms/{alarm.id}/acknowledge", json={"who": "somebody else"})

    assert entry.headers["location"] == "/"
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(entry.headers["set-cookie"].split("; "))
    assert shop.get(f"alarms/{alarm.id}/history")[-1]["who"] == "ada"
    command(shop, "users", "remove", "ada")
    command(shop, "users", "add", "ada", "--role", "engineer", typed=f"{PASSWORD}\n")
    assert client.get("/api/alarms").status_code == 401


def test_a_sign_in_ends_on_signing_out_and_with_the_shift(shop, monkeypatch):
    command(shop, "users", "add", "ada", "--role", "viewer", typed=f"{PASSWORD}\n")
    with shop.writing() as connection:
        one, two = (
            {"Cookie": f"cutwatch={accounts.sign_in(connection, 'ada', now())}"} for _ in "12"
        )
    client = shop.open(sign_in=True)

    client.post("/sign-out", headers=one)
    assert [client.get("/api/alarms", headers=each).status_code for each in (one, two)] == [
        401,
        200,
    ]
    monkeypatch.setattr(access, "now", lambda: now() + timedelta(hours=14))
    assert client.get("/api/alarms", headers=two).status_code == 401


def test_guessing_is_cut_short_even_between_good_sign_ins(shop):
    for name in ("ada", "bo"):
        command(shop, "users", "add", name, "--role", "viewer", typed=f"{PASSWORD}\n")
    client = shop.open(sign_in=True)

    for _ in range(access.MOST_FAILURES):
        assert client.post("/sign-in", data={"name": "bo", "password": PASSWORD}).status_code == 303
        client.post("/sign-in", data={"name": "ada", "password": "guess"})

    assert client.post("/sign-in", data={"name": "ada", "password": PASSWORD}).status_code == 429


def test_secrets_are_stored_only_as_hashes_and_a_token_can_be_withdrawn(shop):
    command(shop, "users", "add", "ada", "--role", "viewer", typed="short\n", status=2)
    command(shop, "users", "add", "ada", "--role", "viewer", typed=f"{PASSWORD}\n")
    token = command(shop, "tokens", "add", "mes", "--role", "operator").strip()
    client, headers = shop.open(sign_in=True), {"Authorization": f"Bearer {token}"}
    entry = client.post("/sign-in", data={"name": "ada", "password": PASSWORD})

    stored = b"".join(file.read_bytes() for file in shop.plant.settings.home.iterdir())
    assert b"operator" in stored
    assert not any(each.encode() in stored for each in (PASSWORD, token, entry.cookies["cutwatch"]))
    assert "mes" in command(shop, "tokens", "list")
    assert client.get("/api/alarms", headers=headers).status_code == 200
    command(shop, "tokens", "remove", "mes")
    assert client.get("/api/alarms", headers=headers).status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
        {"Host": "rebound.example:8640", "Origin": "http://rebound.example:8640"},
        {"Host": "127.0.0.1.rebound.example"},
        {"X-Forwarded-For": "192.0.2.7"},
    ],
)
def test_on_loopback_another_page_can_neither_read_nor_change(shop, headers):
    assert shop.client.get("/api/machines", headers=headers).status_code == 403
    assert shop.client.post("/api/machines/A1/work", json={"part": "x"}, headers=headers).is_error
    assert shop.get("machines/A1")["work"] is None


def test_another_page_may_link_to_a_page_but_not_frame_it(shop):
    def opened(as_what):
        return shop.client.get(
            "/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": as_what}
        )

    assert (opened("document").status_code, opened("iframe").status_code) == (200, 403)
    assert "frame-ancestors 'none'" in opened("document").headers["content-security-policy"]


def test_what_is_too_large_is_refused_whether_or_not_it_says_so(shop, monkeypatch):
    monkeypatch.setattr(guard, "LARGEST_UPLOAD", 1 << 20)
    address, json = "/api/machines/A1/work", {"Content-Type": "application/json"}
    padded = b" " * guard.LARGEST_REQUEST + b"{}"
    trace = [("traces", ("a.csv", b"0" * (1 << 20)))]

    assert shop.client.post(address, content=padded[2:], headers=json).status_code == 200
    assert shop.client.post(address, content=padded, headers=json).status_code == 413
    assert shop.client.post(address, content=iter([padded]), headers=json).status_code == 413
    assert "1 MiB" in shop.client.post("/api/uploads/check", files=trace).json()["detail"]
    assert shop.client.get("/api/cuts", params={"part": "x" * 9000}).status_code == 414


def test_the_manual_lists_every_route(shop):
    manual = (Path(__file__).parents[4] / "docs" / "api.md").read_text()
    plain = re.sub(r"\{.*?\}", "x", manual)
    assert [(v, p) for v, p in routes(shop) if f"`{v.upper()} {p}`" not in plain] == []
