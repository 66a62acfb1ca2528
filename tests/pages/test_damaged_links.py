"""A link with a character that PostgreSQL refuses finds nothing, and breaks no screen."""

import pytest

from tests.pages.harness import open_page, text_of

DAMAGED = "10\x0001"
LINKS = [
    ("exceptions", {"case": DAMAGED}),
    ("exceptions", {"assignee": DAMAGED}),
    ("imports", {"id": DAMAGED}),
    ("onward", {"message": DAMAGED}),
    ("reconciliation", {"order": "1001", "of": DAMAGED}),
    ("trace", {"ref": DAMAGED}),
    ("trace", {"ref": "1001", "account": DAMAGED}),
    ("trace", {"ref": "1001", "kind": DAMAGED}),
    ("warnings", {"user": DAMAGED}),
]


@pytest.mark.parametrize(("page", "params"), LINKS)
def test_it_is_treated_like_any_unknown_value(world, page, params):
    unknown = {name: value.replace("\x00", "\ufffd") for name, value in params.items()}
    damaged, expected = (open_page(page, world.desk, **each) for each in (params, unknown))
    assert len(damaged.error) == len(expected.error)
    assert "\x00" not in text_of(damaged)
