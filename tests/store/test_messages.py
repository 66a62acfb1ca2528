"""Messages are stored as codes, so a rewording changes no row and splits no group."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Text, select, type_coerce

from services.admin.maintenance.verifying import compare_with_rebuild
from services.core.access.integrity import verify_chain
from services.domain.text import Message, msg
from services.state.reconciliation.queries import (
    ComparisonFilter,
    count_comparisons,
    list_comparisons,
    unchecked_reasons,
)
from services.store import messages
from services.store.messages import CODE, TABLE, TABLE_FILE, CodedText, MessageTable, code_of
from services.store.tables import metadata
from services.store.tables.comparisons import comparison_counts, comparisons
from services.store.types import CodedMessage
from tests.core.access.stores import upgraded_world
from tests.pages.catalogue import storable_templates
from tests.store.message_table import Refused, as_text, extended, placeholders, retired, reworded
from tests.store.test_released_formats import RELEASED

# The table as it stood for the templates that formats 0001 and 0002 stored in English.
FIRST_TABLE = Path(__file__).with_name("released_messages.json.gz")
WORDINGS = [c for t in metadata.tables.values() for c in t.c if isinstance(c.type, CodedMessage)]
PAID = {"orders.paid": CodedText("Paid {amount}")}


def use_table(monkeypatch, entries):
    monkeypatch.setattr(messages, "TABLE", MessageTable(entries))


def stored_wordings(world):
    with world.desk.db.read() as connection:
        found = (connection.scalars(select(type_coerce(column, Text))) for column in WORDINGS)
        return sorted(text for texts in found for text in texts if text)


def keys_in(stored):
    key, values = stored
    return {key}.union(*(keys_in(v) for v in values.values() if isinstance(v, list)))


def leave_unchecked(world, *order_ids):
    world.import_orders(*(world.order(order_id) for order_id in order_ids))
    world.later(days=2)
    world.derive()


def only_group(world):
    """The one reason for unchecked orders, and the orders that its filter finds."""
    ((reason, number),) = unchecked_reasons(world.desk, ComparisonFilter())
    wanted = ComparisonFilter(topic=code_of(reason.template))
    rows = list_comparisons(world.desk, wanted)
    assert number == len(rows) == count_comparisons(world.desk, wanted)
    assert {row.comparison.reason.template for row in rows} == {reason.template}
    return reason.template, sorted(row.comparison.order_id for row in rows)


def test_the_table_has_every_message_of_the_services():
    due = as_text(extended(TABLE.entries, storable_templates()))
    assert due == TABLE_FILE.read_text(encoding="utf-8"), "Run `make messages`."


def test_a_stored_key_has_one_meaning_and_every_value_that_its_text_needs():
    assert len(TABLE.codes) == len(TABLE.entries)
    for code, entry in TABLE.entries.items():
        assert CODE.fullmatch(code)
        for wording in (entry.text, *entry.earlier):
            assert not CODE.fullmatch(wording)
            assert placeholders(entry.text) <= placeholders(wording), code


def test_no_code_or_wording_of_the_first_formats_is_lost():
    for code, first in MessageTable.parse(
        gzip.decompress(FIRST_TABLE.read_bytes())
    ).entries.items():
        entry = TABLE.entries[code]
        assert {first.text, *first.earlier} <= {entry.text, *entry.earlier}, code


@pytest.mark.parametrize("revision", ["0001", "0002"])
def test_every_template_in_a_released_store_has_a_code(tmp_path, revision):
    store = tmp_path / "old.db"
    store.write_bytes(gzip.decompress((RELEASED / revision / "store.sqlite.gz").read_bytes()))
    query = "SELECT summary FROM cases UNION SELECT note FROM case_history UNION "
    query += "SELECT reason FROM comparisons UNION SELECT note FROM closed_items WHERE note > ''"
    with closing(sqlite3.connect(store)) as old:
        templates = {key for (text,) in old.execute(query) for key in keys_in(json.loads(text))}
    assert len(templates) > 5
    assert {template for template in templates if code_of(template) not in TABLE.entries} == set()


def test_sealed_rows_of_the_first_format_show_a_new_wording_and_still_verify(tmp_path, monkeypatch):
    history = metadata.tables["case_history"]
    notes = select(history.c.note).order_by(history.c.id)
    with upgraded_world(tmp_path, "") as world:
        with world.desk.db.read() as connection:
            first = connection.scalar(notes)
        text = "In other words: " + TABLE.entries[code_of(first.template)].text
        use_table(monkeypatch, reworded(TABLE.entries, code_of(first.template), text))
        with world.desk.db.read() as connection:
            assert str(connection.scalar(notes)) == f"In other words: {first}"
        assert verify_chain(world.desk).problem is None


def test_a_rewording_changes_no_row_and_keeps_the_group(world, monkeypatch):
    leave_unchecked(world, "1", "2")
    template, _ = only_group(world)
    before = stored_wordings(world)
    assert {key for text in before for key in keys_in(json.loads(text))} <= set(TABLE.entries)

    use_table(monkeypatch, reworded(TABLE.entries, code_of(template), "Nobody knows"))
    assert only_group(world) == ("Nobody knows", ["1", "2"])
    assert stored_wordings(world) == before


def test_rows_from_before_a_message_had_its_code_join_those_from_after(world, monkeypatch):
    with monkeypatch.context() as patch:
        use_table(patch, {})
        leave_unchecked(world, "1")
        template, orders = only_group(world)
    assert orders == ["1"]
    leave_unchecked(world, "2")
    with world.desk.db.read() as connection:
        stored = connection.scalars(select(type_coerce(comparisons.c.reason, Text))).all()
    assert {json.loads(text)[0] for text in stored} == {template, code_of(template)}
    assert only_group(world) == (template, ["1", "2"])


def test_the_upgrade_adds_up_the_counts_of_a_reasons_wordings(tmp_path):
    code, entry = next((code, entry) for code, entry in TABLE.entries.items() if entry.earlier)
    quoted = (wording.replace("'", "''") for wording in (entry.text, entry.earlier[0]))
    rows = ", ".join(f"(0, 'gone', 'unchecked', '{text}', {n})" for n, text in enumerate(quoted, 2))
    script = f"INSERT INTO comparison_counts (hour, account, standing, topic, number) VALUES {rows}"
    with upgraded_world(tmp_path, script) as world:
        with world.desk.db.read() as connection:
            counts = select(*comparison_counts.c["topic", "number"]).filter_by(account="gone")
            assert connection.execute(counts).all() == [(code, 5)]
        world.work()
        assert compare_with_rebuild(world.desk) == []


def test_a_message_is_stored_whole_whether_or_not_its_parts_have_codes(monkeypatch):
    use_table(monkeypatch, PAID)
    message = msg("Not listed: {what}", what=msg("Paid {amount}", amount="orders.paid"))
    stored = ["Not listed: {what}", {"what": ["orders.paid", {"amount": "orders.paid"}]}]
    assert messages.encode(message) == stored
    assert messages.decode(stored) == message


def test_a_code_from_a_newer_version_is_shown_with_its_values():
    shown = messages.decode(["future.thing", {"id": "{7}"}])
    assert str(shown) == "future.thing (id: {7})"


def test_a_template_that_vanishes_must_be_reworded_or_retired():
    source = {"Paid: {amount}": "orders"}
    with pytest.raises(Refused, match=r"(?s)retire CODE.*orders\.paid.*maybe: 'Paid: \{amount\}'"):
        extended(PAID, source)
    assert extended(reworded(PAID, "orders.paid", "Paid: {amount}"), source) == {
        "orders.paid": CodedText("Paid: {amount}", ["Paid {amount}"])
    }
    assert extended(retired(PAID, "orders.paid"), source) == {
        "orders.paid": CodedText("Paid {amount}", retired=True),
        "orders.paid_amount": CodedText("Paid: {amount}"),
    }


def test_a_rewording_cannot_need_a_value_that_old_rows_lack():
    with pytest.raises(Refused, match=r"no value for \['time'\]"):
        reworded(PAID, "orders.paid", "Paid {amount} at {time}")


def test_an_earlier_wording_that_returns_as_its_own_message_keeps_its_text(monkeypatch):
    entries = reworded(PAID, "orders.paid", "Settled {amount}")
    use_table(monkeypatch, extended(entries, {"Settled {amount}": "a", "Paid {amount}": "b"}))
    message = Message("Paid {amount}", {"amount": "5"})
    assert messages.decode(messages.encode(message)) == message
