import pytest

from tests.state.shared_orders.shops import with_other_account


@pytest.fixture
def world(new_world):
    return with_other_account(new_world())
