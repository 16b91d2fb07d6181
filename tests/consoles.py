"""A plant behind the console, in this process, and what the tests in a browser share."""

import socket
import threading
from contextlib import contextmanager
from functools import cache

import uvicorn
from fastapi.testclient import TestClient

from archives import store
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.store.sql import accounts
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now
from cutwatch.web.app import create_app
from cutwatch.web.services import Services

WIDTHS = {"desk": 1440, "tablet": 820, "phone": 390}
# What reaches past the screen's edge, or past that of a box that would have to be scrolled.
CUT_OFF = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter(box => box.scrollWidth > box.clientWidth + 1)
    .map(box => box.textContent.trim().slice(0, 60))"""


def fits_every_width(page):
    """Fails if anything is cut off at a desk, on a tablet or on a phone."""
    before = page.viewport_size
    for device, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 900})
        # Charts are drawn again a moment after the window has changed.
        page.wait_for_function(
            """() => [...document.querySelectorAll(".plot:has(svg)")]
                .every(plot => plot.querySelector("svg").clientWidth <= plot.clientWidth + 1)"""
        )
        assert page.evaluate(CUT_OFF) == [], f"{page.url} on a {device}"
    page.set_viewport_size(before)


def address_of(process):
    return process.stdout.readline().removeprefix("The console is at ").strip()


@contextmanager
def serving(app):
    """Gives its address, on a free port of loopback."""
    server = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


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
