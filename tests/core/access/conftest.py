import pytest

from tests.core.access.stores import configured_desk


@pytest.fixture
def desk(tmp_path, migrated_store_url):
    with configured_desk(tmp_path, store_url=migrated_store_url) as opened:
        yield opened
