import pytest

import mills
from cutwatch.cutter.training.orders import train_orders


@pytest.fixture(scope="session")
def model():
    return train_orders(mills.taught())
