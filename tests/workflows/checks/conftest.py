import pytest
import stamina


@pytest.fixture
def world(new_world):
    return new_world(with_shop=True)


@pytest.fixture(autouse=True)
def _retries_without_waiting():
    with stamina.set_testing(True, attempts=3):
        yield
