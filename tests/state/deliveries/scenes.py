"""Steps that the stories about deliveries share."""

from datetime import timedelta

from sqlalchemy import func, select

from services.demo.imports import store_log
from services.domain.delivery_log import LogRecord
from services.domain.objects import Lookup
from services.state.deliveries.queries import deliveries_of
from services.state.projection import catch_up
from services.store.continuity.uptime import RECEIVER
from services.store.rows import new_id, upsert
from services.store.tables.work import uptime
from services.workflows.checks.direct import inquire_now
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.portal_log.records import PortalLogImport
from services.workflows.imports.past import list_imports
from services.workflows.imports.withdrawing import withdraw
from services.workflows.recovery.diagnosis import diagnose
from tests.world import FINANCE

PAYMENT = "PAYMENT_NOTIFICATION"
URL = "https://paydesk.test/webhooks/shop"


def stay_up(world, **duration):
    """Time passes with the receiver running."""
    began = world.clock()
    world.receiver_is_up = True
    world.later(**duration)
    stretch = {"id": new_id(), "part": RECEIVER, "started_at": began, "seen_at": world.clock()}
    with world.desk.db.write() as connection:
        upsert(connection, uptime, [stretch])


def stop_receiver(world):
    world.receiver_is_up = False
    world.later(minutes=2)


def start_receiver(world):
    world.receiver_is_up = True
    world.inbox.beat()


def ask(world, found, kind="payment"):
    inquire_now(world.desk, "shop", Lookup(kind, found.id))
    return found


def lost_payment(world, **options):
    """Paid, and known to paydesk only by inquiry."""
    return ask(world, world.waffo.create_payment(lose=True, **options))


def log_row(world, object_id="A1", succeeded=False, retry_in=None, **more):
    more.setdefault("triggered_at", world.clock())
    next_retry_at = None if retry_in is None else world.clock() + timedelta(hours=retry_in)
    return LogRecord(PAYMENT, object_id, succeeded, next_retry_at=next_retry_at, **more)


def import_log(world, *rows, **options):
    store_log(world.desk, "shop", rows, **options)
    catch_up(world.desk)


def import_portal_log(world):
    paste_log(world, world.waffo.portal_log_csv())


def paste_log(world, content):
    FileImport(world.desk, FINANCE, PortalLogImport, "shop", content).run()
    catch_up(world.desk)


def withdraw_newest(world):
    newest = next(each for each in list_imports(world.desk) if not each.withdrawn)
    withdraw(world.desk, FINANCE, newest.id, "The wrong file")
    catch_up(world.desk)


def trust_key(world, public_key):
    (world.folder / "next.pub").write_text(public_key)
    world.reconfigure(accounts={"shop": {"provider_key_files": ["waffo.pub", "next.pub"]}})


def standing(world, **wanted):
    row = world.one("deliveries", direction="inbound", **wanted)
    return row["state"], row["basis"], row["estimated"]


def diagnosis_of(world, object_id, account="shop"):
    (row,) = deliveries_of(world.desk, account, object_id)
    with world.desk.db.read() as connection:
        return diagnose(world.desk, connection, account, row.delivery)


def rows_in(world, table, **wanted):
    with world.desk.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(table).filter_by(**wanted))
