"""Moving a World to a store that began in format 0001."""

from contextlib import closing, contextmanager

from alembic import command
from alembic.config import Config

from services.store.database import Database
from services.store.rows import insert_new
from services.store.setup import MIGRATIONS, prepare_store, take_into_use
from services.store.tables.facts import store_keys


@contextmanager
def first_format(world, url):
    """Yields the empty store. It is upgraded and opened when the block ends."""
    with closing(Database(url)) as old:
        take_into_use(old)
        with old.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS))
            command.upgrade(config, "0001")
            insert_new(connection, store_keys, [{"id": world.desk.keyring.id}])
        yield old
        prepare_store(old, world.desk.settings.store.key_file)
    world.reconfigure(store={"url": url})
