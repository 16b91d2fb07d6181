import pytest

import mills


@pytest.fixture(scope="session")
def model():
    return mills.model()
