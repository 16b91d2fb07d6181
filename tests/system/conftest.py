import json
import os

import pytest

from node_servers import node_server
from sites import open_site


def pytest_runtest_setup(item):
    if item.get_closest_marker("embedded") and json.loads(os.environ["TESTED_SERVERS"])["kafka"]:
        pytest.skip("it is about the embedded servers")


@pytest.fixture
def site(tmp_path, configured_servers):
    with open_site(tmp_path / "home", configured_servers) as site:
        yield site


@pytest.fixture(scope="session")
def running(tmp_path_factory, configured_servers):
    """One plant under `up`, for tests that keep to machines and tools of their own."""
    home = tmp_path_factory.mktemp("running")
    with open_site(home, configured_servers) as site, site.started("up") as site.up:
        yield site


@pytest.fixture(scope="session")
def shared_node_server(tmp_path_factory):
    with node_server(tmp_path_factory.mktemp("node-opcua")) as server:
        yield server


@pytest.fixture
def node_opcua(shared_node_server):
    """An empty node-opcua server that offers every security policy."""
    shared_node_server.clear()
    return shared_node_server
