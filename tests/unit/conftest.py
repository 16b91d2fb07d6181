import pytest

from cutwatch.api import Plant
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import FLEET, TURNING, good_parts, parameterisation


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path / "home")


@pytest.fixture(scope="session")
def taught(tmp_path_factory):
    """Every lathe is calibrated, and A1 alone has references. Tests must store nothing in it."""
    plant = Plant(tmp_path_factory.mktemp("taught"))
    plant.calibrate(parameterisation(name) for name in FLEET)
    plant.learn(good_parts("A1") + good_parts("A1", job=TURNING))
    return plant


@pytest.fixture(scope="session")
def catalogue(taught):
    with Database(taught.settings) as database:
        yield StoredCatalogue(database)
