"""A link's filter is applied or refused, and never passed over."""

import pytest

from tests.pages.harness import open_page, table_of, text_of


@pytest.mark.parametrize(
    ("page", "params"),
    [
        ("deliveries", {"state": "faild"}),
        ("deliveries", {"state": ["delivered", "faild"]}),
        ("deliveries", {"account": "gone"}),
        ("deliveries", {"account": ["shop", "funds"]}),
        ("deliveries", {"from": "1 June"}),
        ("deliveries", {"to": "2026-06-31"}),
        ("reconciliation", {"result": "wrong"}),
        ("recovery", {"view": "resend", "account": "funds"}),
        ("recovery", {"view": "resend", "retrying": "perhaps"}),
    ],
)
def test_an_unknown_value_is_named_and_shows_no_rows(world, page, params):
    world.waffo.create_payment()
    world.derive()
    app = open_page(page, world.desk, **params)
    name = list(params)[-1]
    assert f"The link asks for {name}=" in text_of(app)
    assert not app.dataframe
    (remove,) = (link for link in app.get("page_link") if "Remove" in link.label)
    assert f"{name}=" not in remove.proto.query_string


def test_other_letter_case_and_an_empty_value_are_understood(world):
    world.waffo.create_payment()
    world.sixmm.create_transfer()
    world.derive()
    app = open_page("deliveries", world.desk, state="DELIVERED", account="Shop", basis="")
    assert len(table_of(app)) == 1


def test_an_unknown_view_says_that_another_is_shown(world):
    assert "There is no view=resent here" in text_of(
        open_page("recovery", world.desk, view="resent")
    )


def test_typed_text_filters_the_page_but_only_a_known_id_enters_the_address(world):
    for order_no in ("T1", "T2"):
        world.sixmm.create_transfer(status="DEAD", order_no=order_no, user="trader-1")
    world.derive()
    app = open_page("exceptions", world.desk)
    app.text_input("filter_ref_en").input("T1").run()
    assert (len(table_of(app)), "ref" in app.query_params) == (1, True)
    for personal in ("trader-1", "ann@example.com"):
        app.text_input("filter_ref_en").input(personal).run()
        assert (len(app.dataframe), app.query_params) == (0, {})
        assert app.run().text_input("filter_ref_en").value == personal
