import pytest

from cutwatch.api import Plant
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import FLEET, TURNING, centre_parameterisation, good_parts, parameterisation, whole_part
from pins import taught_pins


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


@pytest.fixture(scope="session")
def twin_plant(tmp_path_factory):
    """A calibrated lathe of two turrets, taught whole parts. Tests must store nothing in it."""
    plant = Plant(tmp_path_factory.mktemp("twin"))
    plant.calibrate([centre_parameterisation()])
    plant.learn(whole_part(seed=seed) for seed in range(5))
    return plant


@pytest.fixture(scope="session")
def twin_catalogue(twin_plant):
    with Database(twin_plant.settings) as database:
        yield StoredCatalogue(database)


@pytest.fixture(scope="session")
def pin_plant(tmp_path_factory):
    """Taught nine whole parts, with no program or calibration. Tests must store nothing in it."""
    plant = Plant(tmp_path_factory.mktemp("pins"))
    plant.learn(taught_pins())
    return plant
