"""Files for a world, and importing and withdrawing them."""

from datetime import timedelta

from services.admin.maintenance.verifying import compare_with_rebuild
from services.state.projection import catch_up
from services.workflows.imports.importing import FileImport
from services.workflows.imports.kinds.orders.records import OrdersImport
from services.workflows.imports.options import ImportOptions
from services.workflows.imports.withdrawing import withdraw
from tests.world import FINANCE, START

ORDERS = "order_id,status,amount,currency,created_at,transaction_id\n"
LOG = "Event type,Status,Order ID,Triggered at,Next retry\n"
STATEMENT = "transaction_id,type,amount,currency,time\n"


def orders(*rows):
    """Each row is an id, a status and an amount, and perhaps a transaction id."""
    cells = [[*row.split(), ""] for row in rows]
    return ORDERS + "".join(f"{c[0]},{c[1]},{c[2]},USD,{START.isoformat()},{c[3]}\n" for c in cells)


def job(world, content, kind=OrdersImport, *, complete=False, **options):
    if complete:
        options |= {"complete_from": START - timedelta(days=1), "complete_to": world.clock()}
    return FileImport(world.desk, FINANCE, kind, "shop", content, ImportOptions(**options))


def bring(world, content, kind=OrdersImport, **options):
    """Returns the import's id."""
    outcome = job(world, content, kind, **options).run()
    catch_up(world.desk)
    return outcome.batch.id


def take_back(world, import_id):
    withdraw(world.desk, FINANCE, import_id, "The wrong file")
    catch_up(world.desk)
    assert compare_with_rebuild(world.desk) == []


def settle(world):
    world.work()
    world.later(minutes=16)
    world.work()


def amounts(world):
    return {row["id"]: row["amount"] for row in world.rows("orders")}
