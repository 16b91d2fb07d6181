"""The OPC UA adapter against node-opcua, which revises what it is asked for."""

import asyncio
import itertools

import numpy as np
import pytest

from controls import EPOCH, linked, reading, until
from cutwatch.adapters.opcua.connector import OpcUaConnector
from node_servers import node_server

NODES = {role: f"ns=2;s={role}" for role in ("z", "spindle_speed", "spindle_load")}


def follow(server, home, done, cut=None, sampling_ms=0, **changed):
    """Until `done`. With `cut`, the values move, and it gives the arguments that time them."""
    for node in NODES.values():
        server.add(node, 0.0, sampling_ms=sampling_ms)
    section = {"protocol": "opcua", "url": server.url, "map": NODES, "security": "none"}
    link, source, heard = linked(section | changed, home)
    rows = itertools.count(1)

    def step():
        if cut is not None:
            row = next(rows)
            server.set(dict(zip(NODES.values(), (0.1 * row, 900.0, 30.0), strict=True)), **cut)
        return done(link) or heard.events

    async def scenario():
        async with reading(OpcUaConnector(link, source)):
            await until(step)

    asyncio.run(scenario())
    return link, heard


def test_a_standing_machine_stays_connected_at_a_revised_interval(node_opcua, tmp_path, caplog):
    node_opcua.publish_every(1000)

    link, heard = follow(node_opcua, tmp_path, lambda link: link.samples > 50)

    assert (heard.events, heard.streams, link.gaps) == ([], 1, 0)
    assert "trying again" not in caplog.text


def test_a_server_that_samples_slowly_is_followed_at_its_period(node_opcua, tmp_path):
    def has_cut(link):
        return link.pace.pace_s and link.samples > 8

    link, heard = follow(node_opcua, tmp_path, has_cut, {}, sampling_ms=250)

    assert (heard.events, link.gaps) == ([], 0)
    assert {each.period_s for each in heard.contexts} == {0.25}
    assert (np.diff(heard.samples["z"][-5:]) > 0).all()


def test_values_whose_timestamps_stand_still_are_timed_otherwise(node_opcua, tmp_path, monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.resampling.stuck.STUCK_S", 0.3)

    def has_moved(link):
        return link.pace.pace_s and link.samples > 5

    link, heard = follow(node_opcua, tmp_path, has_moved, {"time": EPOCH})

    assert (heard.events, link.is_watched) == ([], True)
    assert "do not advance" in link.notices.problems["timestamps"]


@pytest.mark.parametrize("security", ["Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"])
def test_the_newer_policies_carry_a_login(node_opcua, tmp_path, security):
    login = {"security": security, "username": "operator", "password": "hunter2"}

    link, heard = follow(node_opcua, tmp_path, lambda link: link.samples, {}, **login)

    assert (heard.events, link.is_watched) == ([], True)


def test_a_refusal_names_its_cause_and_offers_only_what_the_settings_take(tmp_path):
    policies = ["Basic256", "Basic256Sha256", "Aes256_Sha256_RsaPss"]
    with node_server(tmp_path, policies=policies, modes=["SignAndEncrypt"], trusting=False) as node:

        def refusal(security):
            node.clear()
            return follow(node, tmp_path, lambda _: False, security=security)[1].events[0].message

        not_offered, hung_up = refusal("Aes128Sha256RsaOaep"), refusal("Aes256Sha256RsaPss")

    assert ('"Basic256Sha256"' in not_offered, '"Basic256"' in not_offered) == (True, False)
    assert all(text in hung_up for text in ("cutwatch.der", "Aes256Sha256RsaPss", "Basic256Sha256"))
