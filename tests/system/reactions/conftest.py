import shutil

import pytest

from plcs import HEADER, modbus_plcs


@pytest.fixture(scope="session")
def plc_folder(tmp_path_factory):
    if not (shutil.which("cc") and HEADER.exists()):
        pytest.skip("it needs a C compiler and libmodbus-dev")
    return tmp_path_factory.mktemp("plcs")


@pytest.fixture
def plcs(plc_folder):
    """Three plain ones, with no registers."""
    with modbus_plcs(plc_folder, 3) as plcs:
        yield plcs
