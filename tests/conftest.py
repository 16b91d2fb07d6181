import json
import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.settings import VARIABLES, Settings, security
from cutwatch.store.sql.database import Database

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# Only the system tests' own fixtures may reach these servers, each under a name of its own.
# Parallel workers start after the variables are gone, so they are handed on under another.
_taken = {name: os.environ.pop(key, None) for name, key in VARIABLES.items()}
CONFIGURED = json.loads(os.environ.setdefault("TESTED_SERVERS", json.dumps(_taken)))
for key in ("CUTWATCH_HOME", "CUTWATCH_METRICS_PORT", "CUTWATCH_LOG_FORMAT"):
    os.environ.pop(key, None)
for key in security.VARIABLES.values():
    os.environ.pop(key, None)


@pytest.fixture(autouse=True)
def _log_levels():
    """A command that runs in this process sets them for good."""
    yield
    for name in ("cutwatch.adapters", "cutwatch.traces"):
        logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def configured_servers():
    return CONFIGURED


@pytest.fixture(scope="session")
def shared_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CUTWATCH_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"the data sets are not at {folder}; set CUTWATCH_DATA")
    return folder


@pytest.fixture
def database(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        yield database


@pytest.fixture
def sql(database):
    with database.write() as connection:
        yield connection


@pytest.fixture
def store(database):
    def store(*alarms):
        for alarm in alarms:
            archive_alarm(database, alarm)

    return store


@pytest.fixture
def small_windows(monkeypatch):
    """Makes a short recording go through all that a long one does: blocks, windows and files."""

    def shrink(rows):
        monkeypatch.setattr("cutwatch.model.windows.WINDOW_ROWS", rows)
        monkeypatch.setattr("cutwatch.traces.long_columns.HELD_BYTES", 8 * rows)
        monkeypatch.setattr("cutwatch.traces.formats.csv.blocks.BLOCK_BYTES", 40 * rows)

    return shrink
