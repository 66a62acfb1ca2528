"""Imports that were made in store format 0001."""

import gzip
import shutil
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, text

from services.admin.maintenance.rebuilding import rebuild
from services.store.keyring import Keyring
from services.store.setup import MIGRATIONS
from services.workflows.imports.past import list_imports
from tests.store.test_released_formats import AS_OF, RELEASED, SETTINGS
from tests.workflows.imports.files import take_back
from tests.world import World


def test_a_released_stores_import_can_be_withdrawn_and_nothing_is_sent_again(tmp_path):
    folder = RELEASED / "0001"
    (tmp_path / "old.db").write_bytes(gzip.decompress((folder / "store.sqlite.gz").read_bytes()))
    shutil.copy(folder / "fictional-store-key.txt", tmp_path / "store.key")
    with closing(World(tmp_path, "sqlite:///old.db", now=AS_OF, **SETTINGS)) as world:
        rebuild(world.desk)
        sent = len(world.rows("deliveries", direction="onward"))
        imports = list_imports(world.desk)
        assert {past.kind for past in imports} == {"portal-log"}
        for past in imports:
            take_back(world, past.id)
        assert world.rows("deliveries", basis="provider_log") == []
        assert len(world.rows("deliveries", direction="onward")) == sent


@pytest.mark.parametrize("first_count", [2, 0], ids=["whole", "interrupted and run again"])
def test_histories_get_their_receipts_and_imports_their_mappings(store_url, first_count):
    engine, config = create_engine(store_url), Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        for statement in (
            "INSERT INTO receipts (id, account, event_id, received_at, origin, verdict) VALUES "
            "(1, 's', '11', 0, 'history', 'stored'), (2, 's', '12', 0, 'live', 'stored'), "
            "(3, 's', '13', 0, 'history', 'stored'), (4, 's', '11', 0, 'history', 'duplicate'), "
            "(5, 's', '21', 0, 'history', 'stored')",
            'INSERT INTO batches (id, account, source, digest, as_of, row_count, "by", at) VALUES '
            f"('20', 's', 'history', 'a', 0, {first_count}, '', 0), "
            "('30', 's', 'history', 'b', 0, 2, '', 0), ('40', 's', 'statement', 'c', 0, 1, '', 0)",
            "INSERT INTO column_mappings VALUES ('s', 'statement', 'header', '{}')",
        ):
            connection.execute(text(statement))
        config.attributes["keyring"] = Keyring(bytes(32))
        command.upgrade(config, "head")
        links = connection.execute(text("SELECT * FROM history_receipts ORDER BY receipt_id")).all()
        mappings = connection.execute(text("SELECT * FROM import_mappings")).all()
    engine.dispose()
    assert links == [("20", 1), ("20", 3), ("30", 4), ("30", 5)]
    assert mappings == [("40", "header", "{}", None)]
