"""Store format 0001 kept silences among an incident's signs, and no order with a refusal."""

from contextlib import closing
from datetime import timedelta

from alembic import command
from alembic.config import Config

from services.state.incidents.queries import list_incidents
from services.store.database import Database
from services.store.facts.bodies import Body
from services.store.keyring import Keyring, create_key_file
from services.store.setup import MIGRATIONS
from services.store.tables.deliveries import incident_signs, incidents
from services.store.tables.facts import store_keys
from services.store.tables.quarantine import refusals
from tests.workflows.support.helpers import traced
from tests.world import START, World


def test_a_silence_stays_an_incident_and_a_refusal_finds_its_order(world, tmp_path, new_store_url):
    payment = world.waffo.create_payment(order_id="1001", lose=True)
    body = Body({"x-signature": "AAAA"}, world.courier.about(payment.id)[0].body)
    create_key_file(tmp_path / "store.key")
    keyring, url = Keyring.load(tmp_path / "store.key"), new_store_url()
    began, ended = START - timedelta(hours=3), START - timedelta(hours=1)
    span = {"account": "shop", "started_at": began, "ended_at": ended}
    refused = {"account": "shop", "digest": "d", "reason": "bad_signature", "attempts": 8}
    refused |= {"first_at": began, "last_at": ended, "size": 1, "sealed": body.seal(keyring, "d")}
    with closing(Database(url)) as database, database.write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
        connection.execute(store_keys.insert(), {"id": keyring.id})
        connection.execute(incidents.insert(), span | {"id": "old", "affected": 0})
        connection.execute(
            incident_signs.insert(), span | {"kind": "silence", "incident_id": "old"}
        )
        connection.execute(refusals.insert(), refused)

    with closing(World(tmp_path, url)) as upgraded:
        upgraded.import_orders(upgraded.order("1001", "pending"))
        upgraded.work()
        (incident,) = list_incidents(upgraded.desk)
        assert (incident.id, incident.started_at, incident.ended_at) == ("old", began, ended)
        assert [p.diagnosis.code for p in traced(upgraded, "1001").problems] == ["wrong_key"]
