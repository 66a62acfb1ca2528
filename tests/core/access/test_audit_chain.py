import pytest

from services.core.access.audit import AuditFilter, count_entries, list_entries
from services.core.access.integrity import verify_chain
from services.domain.actors import Actor, Forbidden, Proof, Role
from services.store.rows import Page
from tests.core.access.stores import AUDITOR, add_entries, tamper


def test_an_untouched_trail_is_whole(desk):
    assert verify_chain(desk).problem is None
    add_entries(desk, "a", "注文\x00", "c")
    check = verify_chain(desk)
    assert (check.intact, check.problem) == (3, None)


CUT_TAIL = "DELETE FROM audit_entries WHERE number > 2"
MOVE_HEAD = (
    "UPDATE audit_head SET number = 2, "
    "last_seal = (SELECT seal FROM audit_entries WHERE number = 2)"
)


@pytest.mark.parametrize(
    ("statements", "named"),
    [
        (["UPDATE audit_entries SET \"by\" = 'x' WHERE number > 1"], "entry 2 was changed"),
        (["UPDATE audit_entries SET details = '{}' WHERE number = 4"], "entry 4 was changed"),
        (["DELETE FROM audit_entries WHERE number = 1"], "entry 1 is missing"),
        (["DELETE FROM audit_entries WHERE number = 3"], "entry 3 is missing"),
        ([CUT_TAIL], "entry 3 is missing"),
        (["DELETE FROM audit_entries"], "entry 1 is missing"),
        ([CUT_TAIL, MOVE_HEAD], "entries after 2 may be missing"),
        ([CUT_TAIL, "DELETE FROM audit_head"], "entries after 2 may be missing"),
    ],
)
def test_the_first_changed_or_missing_entry_is_named(desk, statements, named):
    add_entries(desk, *"abcd")
    tamper(desk, *statements)
    assert named in str(verify_chain(desk).problem)


def test_later_entries_do_not_hide_a_cut_off_tail(desk):
    add_entries(desk, *"abcd")
    tamper(desk, CUT_TAIL, MOVE_HEAD)
    add_entries(desk, *"efg")
    assert verify_chain(desk).problem


def test_entries_are_filtered_and_paged_newest_first(desk):
    add_entries(desk, "100% A", "100% b", "100 c", "100% d")
    wanted = AuditFilter(text="100%")
    assert count_entries(desk, wanted) == 3
    assert [e.subject for e in list_entries(desk, AUDITOR, wanted, Page(2, 2))] == ["100% A"]


def test_support_cannot_read_the_trail(desk):
    with pytest.raises(Forbidden):
        list_entries(desk, Actor("s", Role.SUPPORT, Proof.SIGNED_IN), AuditFilter())
