import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from fastapi.testclient import TestClient

from archives import store
from cutwatch.api import Plant
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.store.sql import accounts
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.web.app import create_app
from cutwatch.web.services import Services
from parts import SUB_SPINDLE_TOOL, whole_part


class Current:
    """Stands for the running test's services, as an app is slow to build for each test."""

    services = None

    def __getattr__(self, name):
        return getattr(self.services, name)


@cache
def shared_app(sign_in):
    return create_app(Current(), sign_in=sign_in)


class Shop:
    """A taught plant behind the app, with no Kafka: `make` stands in for monitor and archive."""

    def __init__(self, plant, database):
        self.plant, self.database = plant, database
        self.services = Current.services = Services(plant.settings, database)
        self.client = self.open(sign_in=False)

    def open(self, *, sign_in, address="http://localhost:8640"):
        return TestClient(shared_app(sign_in), base_url=address, follow_redirects=False)

    @contextmanager
    def writing(self):
        with self.database.write() as connection:
            yield connection
        self.services.board.expire()

    def make(self, stream):
        """Returns the stream's last cut and its first alarm."""
        events = Engine(StoredCatalogue(self.database), now).watch(stream)
        for event in events:
            store(self.database, event)
        self.services.board.expire()
        cut = [event for event in events if isinstance(event, Cut)][-1]
        return cut, next((event for event in events if isinstance(event, Alarm)), None)

    def verdict(self, stream):
        return next(self.plant.check([stream])).verdict

    def token(self, role):
        with self.writing() as connection:
            return {"Authorization": f"Bearer {accounts.add_token(connection, role, role, now())}"}

    def get(self, path, status=200, **query):
        return self._answer(self.client.get(f"/api/{path}", params=query), status)

    def post(self, path, status=200, **body):
        return self._answer(self.client.post(f"/api/{path}", json=body), status)

    def _answer(self, response, status):
        assert response.status_code == status, response.text
        return response.json()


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
