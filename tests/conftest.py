"""A real store for each test: SQLite, or PostgreSQL with PAYDESK_TEST_DATABASE_URL."""

import os
from itertools import count
from uuid import uuid4

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from sqlalchemy import create_engine, make_url

from tests.world import World

POSTGRESQL_URL = os.environ.get("PAYDESK_TEST_DATABASE_URL")

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_configuration(monkeypatch):
    for name in list(os.environ):
        if name.startswith("PAYDESK_"):
            monkeypatch.delenv(name)


@pytest.fixture
def new_store_url(tmp_path):
    """Makes URLs of empty databases."""
    if not POSTGRESQL_URL:
        numbers = count()
        yield lambda: f"sqlite:///{tmp_path / f'store{next(numbers)}.db'}"
        return
    server = create_engine(POSTGRESQL_URL, isolation_level="AUTOCOMMIT")
    schemas = []

    def make():
        schemas.append(f"test_{uuid4().hex}")
        with server.connect() as connection:
            connection.exec_driver_sql(f"CREATE SCHEMA {schemas[-1]}")
        options = {"options": f"-csearch_path={schemas[-1]}"}
        url = make_url(POSTGRESQL_URL).update_query_dict(options)
        return url.render_as_string(hide_password=False)

    yield make
    with server.connect() as connection:
        for schema in schemas:
            connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")
    server.dispose()


@pytest.fixture
def store_url(new_store_url):
    return new_store_url()


@pytest.fixture
def new_world(new_store_url, tmp_path_factory):
    """Makes worlds, each with a store of its own. Takes World's keyword arguments."""
    worlds = []

    def make(**options):
        worlds.append(World(tmp_path_factory.mktemp("world"), new_store_url(), **options))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()


@pytest.fixture
def world(new_world):
    return new_world()


@pytest.fixture
def undated(monkeypatch):
    """Waffo leaves its times out, as it may any field."""
    monkeypatch.setattr("services.demo.sandbox.waffo.documents.time_text", lambda moment: None)
