"""Databases for tests: SQLite files, or PostgreSQL schemas with PAYDESK_TEST_DATABASE_URL.

Migrating a new store takes longer than most tests, so each process does it as seldom as it can.
A test of the migrations themselves asks for an empty database instead.
"""

import os
from contextlib import closing, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, make_url, text

from services.core.config import Settings
from services.store.database import Database
from services.store.keyring import KEY_BYTES, Keyring, create_key_file
from services.store.setup import MIGRATIONS
from services.store.tables.facts import store_keys

POSTGRESQL_URL = os.environ.get("PAYDESK_TEST_DATABASE_URL")
KEY_FILE = Settings().store.key_file


def migrate(url):
    """Makes the tables. The store gets its key and its identity later."""
    with closing(Database(url)) as database, database.write() as connection:
        keyring = Keyring(bytes(KEY_BYTES))
        config = Config(attributes={"connection": connection, "keyring": keyring})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def give_key(url, key_file):
    create_key_file(key_file)
    with closing(Database(url)) as database, database.write() as connection:
        connection.execute(store_keys.insert(), {"id": Keyring.load(key_file).id})


@cache
def sqlite_template():
    with TemporaryDirectory() as folder:
        migrate(f"sqlite:///{folder}/template.db")
        return Path(folder, "template.db").read_bytes()


def copy_template(path):
    path.touch(0o600, exist_ok=False)
    path.write_bytes(sqlite_template())
    return f"sqlite:///{path}"


def new_sqlite_store(path):
    """The URL of a migrated store. Its key is beside it, as a configuration there expects."""
    url = copy_template(path)
    give_key(url, path.parent / KEY_FILE)
    return url


class SqliteFiles:
    """Each migrated store is a copy of one template."""

    def empty(self, path):
        return nullcontext(f"sqlite:///{path}")

    def migrated(self, path):
        return nullcontext(copy_template(path))

    def close(self):
        pass


# PostgreSQL writes a new version of a catalogue row for each change, and `xmin` tells them apart.
_CATALOGUE_VERSIONS = text("""
    SELECT array_agg(version ORDER BY version) FROM pg_class, LATERAL (
        SELECT pg_class.xmin
        UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = pg_class.oid
        UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = pg_class.oid
        UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = pg_class.oid
    ) AS found (id), CAST(id AS text) AS version
    WHERE relnamespace = to_regnamespace(:schema)
""")
# The tables that were written to, and those that refer to them, which TRUNCATE also needs.
_TABLES_TO_EMPTY = text("""
    WITH RECURSIVE found (id) AS (
        SELECT oid FROM pg_class
        WHERE relnamespace = to_regnamespace(:schema) AND relkind = 'r'
            AND relname != 'alembic_version' AND pg_relation_size(oid) > 0
        UNION SELECT conrelid FROM pg_constraint JOIN found ON confrelid = id
    )
    SELECT id::regclass::text FROM found
""")


class PostgresqlSchemas:
    """A migrated schema is emptied and used again, unless its test changed the schema itself."""

    def __init__(self):
        options = "-csynchronous_commit=off -clock_timeout=60s"
        self._server = create_engine(POSTGRESQL_URL, connect_args={"options": options})
        self._spare = []

    @contextmanager
    def empty(self, _path):
        schema = self._create()
        yield _url_of(schema)
        self._drop(schema)

    @contextmanager
    def migrated(self, _path):
        schema = self._spare.pop() if self._spare else self._create_migrated()
        before = self._definition(schema)
        yield _url_of(schema)
        if self._definition(schema) == before:
            self._delete_rows(schema)
            self._spare.append(schema)
        else:
            self._drop(schema)

    def close(self):
        for schema in self._spare:
            self._drop(schema)
        self._server.dispose()

    def _create(self):
        schema = f"test_{uuid4().hex}"
        with self._server.begin() as connection:
            connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        return schema

    def _create_migrated(self):
        schema = self._create()
        migrate(_url_of(schema))
        return schema

    def _definition(self, schema):
        """A value that changes with the schema's tables, or with the format that it records."""
        with self._server.connect() as connection:
            recorded = f"{schema}.alembic_version"
            if connection.scalar(text(f"SELECT to_regclass('{recorded}')")) is None:
                return None
            return (
                connection.scalars(text(f"SELECT version_num FROM {recorded}")).all(),
                connection.scalar(_CATALOGUE_VERSIONS, {"schema": schema}),
            )

    def _delete_rows(self, schema):
        with self._server.begin() as connection:
            tables = connection.scalars(_TABLES_TO_EMPTY, {"schema": schema}).all()
            statements = [
                *(f"ALTER TABLE {table} DISABLE TRIGGER USER" for table in tables),
                f"TRUNCATE {', '.join(tables)} RESTART IDENTITY",
                *(f"ALTER TABLE {table} ENABLE TRIGGER USER" for table in tables),
            ]
            connection.exec_driver_sql("; ".join(statements))

    def _drop(self, schema):
        with self._server.begin() as connection:
            connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


def _url_of(schema):
    url = make_url(POSTGRESQL_URL).update_query_dict({"options": f"-csearch_path={schema}"})
    return url.render_as_string(hide_password=False)
