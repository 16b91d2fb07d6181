import pytest

from sites import open_site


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
