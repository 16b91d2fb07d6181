import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from consoles import Current, Shop, address_of, serving, shared_app
from cutwatch.api import Plant
from cutwatch.settings.plant import PlantSettings
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation
from sites import PATIENCE_S, open_site

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="session")
def address(running):
    return address_of(running.up)


@pytest.fixture(scope="module")
def api(address):
    with httpx2.Client(base_url=f"{address}api/", timeout=PATIENCE_S, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It fails its test on a script's error, and on any request that would leave this host."""
    page, problems = browser.new_context().new_page(), []
    page.set_default_timeout(1000 * PATIENCE_S)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and problems.append(said.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or problems.append(asked.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.context.close()
    assert problems == []


@pytest.fixture(scope="session")
def served_shop(tmp_path_factory, configured_servers):
    servers = configured_servers | {"kafka": None, "redis": None}
    with (
        open_site(tmp_path_factory.mktemp("shop"), servers) as site,
        Database(site.settings) as database,
        serving(shared_app(False)) as address,
        serving(shared_app(True)) as guarded,
    ):
        clocks = PlantSettings(time_zone="Asia/Tokyo")
        shop = Shop(Plant(site.settings.model_copy(update={"plant": clocks})), database)
        shop.address, shop.address_with_sign_in = address, guarded
        shop.plant.calibrate([parameterisation("A1")])
        shop.plant.learn(good_parts("A1"))
        yield shop


@pytest.fixture
def shop(served_shop):
    """One plant in Tokyo, on the configured database, where A1 is taught. It has no Kafka.

    Tests keep to alarms, parts and machines of their own.
    """
    Current.services = served_shop.services
    return served_shop
