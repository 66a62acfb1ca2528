import pytest


@pytest.fixture
def world(new_world):
    return new_world(with_shop=True)
