import shutil

import pytest

from consoles import Shop
from cutwatch.api import Plant
from cutwatch.store.sql.database import Database
from parts import SUB_SPINDLE_TOOL, whole_part


@pytest.fixture
def shop(taught, tmp_path):
    plant = Plant(shutil.copytree(taught.settings.home, tmp_path / "home"))
    with Database(plant.settings) as database:
        yield Shop(plant, database)


@pytest.fixture
def twin(twin_plant, tmp_path):
    """As `shop`, with a lathe of two turrets that has just broken a tool on its sub-spindle."""
    plant = Plant(shutil.copytree(twin_plant.settings.home, tmp_path / "twin"))
    with Database(plant.settings) as database:
        shop = Shop(plant, database)
        shop.make(whole_part("breakage", 100, SUB_SPINDLE_TOOL))
        yield shop
