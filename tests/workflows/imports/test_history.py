import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from services.domain.errors import InputError
from services.workflows.imports.events import importing
from services.workflows.imports.events.sources import database_rows, file_rows
from services.workflows.imports.options import ImportOptions
from tests.conftest import POSTGRESQL_URL
from tests.workflows.support.helpers import everything_stored
from tests.world import FINANCE, run_paydesk


def past(world, sender=None):
    """What the sender has queued, as the merchant's own handler would have logged it."""
    sender = sender or world.waffo
    at = world.clock().isoformat()
    bodies = [sent.body for sent in sender.notifications]
    return [
        {"received_at": at, "headers": sender.headers_for(b), "body": b.decode()} for b in bodies
    ]


def saved(world, rows):
    path = world.folder / "history.jsonl"
    path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))
    return path


def bring_in(world, rows, account="shop"):
    source = file_rows(saved(world, rows)) if isinstance(rows, list) else rows
    outcome = importing.import_history(world.desk, FINANCE, account, source, ImportOptions())
    world.derive()
    return outcome


def test_signed_history_becomes_state_and_importing_it_again_changes_nothing(world, monkeypatch):
    monkeypatch.setattr(importing, "CHUNK_ROWS", 2)
    for _ in range(2):
        world.waffo.create_payment(lose=True)
    rows = past(world) * 2
    assert bring_in(world, rows).verified == 4
    assert [event["receipts"] for event in world.rows("events")] == [2, 2]
    before = everything_stored(world)
    assert all("'history'" in event for event in before["events"])
    assert (len(before["batches"]), len(before["audit_entries"])) == (1, 1)

    assert bring_in(world, rows).known == 4
    assert everything_stored(world) == before

    world.waffo.create_payment(lose=True)
    longer = bring_in(world, past(world))
    assert (longer.known, longer.verified) == (2, 1)


def test_the_time_window_is_judged_at_the_time_of_receipt(world):
    world.sixmm.create_transfer(lose=True)
    (row,) = past(world, world.sixmm)
    late = row | {"received_at": (world.clock() + timedelta(minutes=6)).isoformat()}
    world.clock.advance(timedelta(days=90))
    outcome = bring_in(world, [late, row], "funds")
    assert (outcome.verified, outcome.refused) == (1, {"stale_time": 1})


def test_unsigned_history_only_prompts_an_inquiry(world):
    payment = world.waffo.create_payment(status="ORDER_CLOSE", lose=True)
    (row,) = past(world)
    claim = row["body"].replace("ORDER_CLOSE", "PAY_SUCCESS")
    invented = claim.replace(payment.id, "A-INVENTED")

    assert (
        bring_in(world, [row | {"headers": {}, "body": b} for b in (claim, invented)]).unsigned == 2
    )
    assert world.rows("payments") == []
    world.work()
    assert [(p["id"], p["status"]) for p in world.rows("payments")] == [(payment.id, "ORDER_CLOSE")]


def test_unsigned_history_that_an_inquiry_confirms_is_no_lost_notification(world):
    world.waffo.create_payment(lose=True)
    bring_in(world, [row | {"headers": {}} for row in past(world)])
    assert world.rows("deliveries") == []
    world.work()
    delivery = world.one("deliveries", at=world.clock() + timedelta(days=2))
    assert (delivery["state"], delivery["estimated"]) == ("delivered", True)


def test_the_command_reports_forged_and_foreign_rows_and_exits_1(world):
    payment = world.waffo.create_payment(lose=True)
    (row,) = past(world)
    forged = row | {"body": row["body"].replace(payment.id, "A-FORGED")}
    foreign = forged["body"].replace(world.waffo.merchant_id, "M-OTHER")
    signed = row | {"body": foreign, "headers": world.waffo.headers_for(foreign.encode())}
    path = saved(world, [row, forged, "", signed, signed | {"headers": None}])
    world.write_config()

    done = run_paydesk(world.folder, "import", "events", path, "--account", "shop")

    assert done.returncode == 1
    assert "Line 2: its signature matches no configured key" in done.stderr
    assert "another merchant: 2" in done.stderr
    assert [event["object_id"] for event in world.rows("events")] == [payment.id]
    assert (len(world.rows("payments")), world.open_cases()) == (1, [])


def test_a_malformed_row_imports_nothing_and_is_named(world, monkeypatch):
    monkeypatch.setattr(importing, "CHUNK_ROWS", 1)
    world.waffo.create_payment(lose=True)
    (row,) = past(world)
    before = everything_stored(world)
    for bad, cause in [
        ('{"received_at": ', "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "is not a JSON object"),
        (row | {"received_at": None}, "'received_at': it is missing"),
        (row | {"received_at": "01/02/2026 10:00"}, "--date-order"),
        (row | {"received_at": "2030-01-01"}, "in the future"),
        (row | {"headers": "X-Signature: abc"}, "'headers'"),
        (row | {"headers": {"X-Signature": ["a", "b"]}}, "one value"),
        (row | {"body": json.loads(row["body"])}, "'body': it must be a string"),
        (row | {"body": "\ud800"}, "'body'"),
        (row | {"body": "x" * (2**20 + 1)}, "1 MiB"),
    ]:
        with pytest.raises(InputError, match=f"Line 2.*{cause}"):
            bring_in(world, [row, bad])
    assert everything_stored(world) == before


def test_other_spellings_of_a_row_are_the_same_row(world):
    world.waffo.create_payment(lose=True)
    (row,) = past(world)
    signature, epoch = world.waffo.headers_for(row["body"].encode())["X-SIGNATURE"], 1780272000
    bring_in(world, [row])
    others = [
        "\ufeff" + json.dumps(row) + "\r",
        {"Received At": epoch, "Headers": json.dumps(row["headers"]), "BODY": row["body"], "id": 1},
        row | {"received_at": epoch * 1000, "headers": {"HTTP_X_SIGNATURE": signature}},
        row | {"received_at": "2026/06/01 09:00 JST", "headers": {"x-signature": [signature]}},
    ]
    assert bring_in(world, others).known == 4


def test_a_sqlite_query_is_imported_and_can_write_nothing(world):
    world.waffo.create_payment(lose=True)
    (row,) = past(world)
    path, copy = world.folder / "old events.db", world.folder / "copy.db"
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("CREATE TABLE log (received_at, headers, body)")
        values = (row["received_at"], json.dumps(row["headers"]), row["body"].encode())
        old.execute("INSERT INTO log VALUES (?, ?, ?)", values)
    url, before = f"sqlite:///{path}", path.read_bytes()

    for query in (
        "DELETE FROM log RETURNING *",
        f"VACUUM INTO '{copy}'",
        f"ATTACH '{copy}' AS c",
        "SELECT 1; DROP TABLE log",
    ):
        with pytest.raises(InputError, match="one SELECT"):
            bring_in(world, database_rows(url, query))
    with pytest.raises(InputError, match="unable to open"):
        bring_in(world, database_rows(f"sqlite:///{copy}", "SELECT 1"))

    assert (
        bring_in(world, database_rows(url, "SELECT * FROM log WHERE body <> '%:x?'")).verified == 1
    )
    assert (path.read_bytes(), copy.exists()) == (before, False)


@pytest.mark.skipif(not POSTGRESQL_URL, reason="needs PAYDESK_TEST_DATABASE_URL")
def test_a_postgresql_query_is_imported_and_can_write_nothing(world):
    url = world.desk.settings.store.url
    for query in (
        "DELETE FROM listening RETURNING *",
        "SELECT 1; COMMIT; DELETE FROM listening; COMMIT",
        "WITH gone AS (DELETE FROM listening RETURNING *) SELECT * FROM gone",
        "SELECT nextval('receipts_id_seq')",
    ):
        with pytest.raises(InputError, match="one SELECT"):
            bring_in(world, database_rows(url, query))
    assert len(everything_stored(world)["listening"]) == 2

    query = "SELECT timestamptz '2026-05-01Z' received_at, '{}'::jsonb headers, '%s' body"
    assert bring_in(world, database_rows(url, query)).unsigned == 1
