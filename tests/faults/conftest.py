import pytest

from services.domain.clock import system_clock
from tests.faults.site import Site


@pytest.fixture
def site(new_world):
    with Site(new_world(now=system_clock())) as site:
        yield site
