"""What the dashboard says while an account's history is being loaded, and afterwards."""

from pages.frame import health_banner
from services.providers.stripe import client
from tests.pages.harness import open_page, text_of
from tests.state.inquiry.listing_world import (
    bring,
    daily_orders,
    load_one_page_of_payments,
    pay_daily,
    stripe_world,
)


def bars(app):
    return [bar.proto.text for bar in app.get("progress")]


def test_the_load_shows_its_progress_and_gives_no_all_clear_until_it_ends(new_world, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    world = stripe_world(new_world, url=False, history=pay_daily(5))
    bring(world, *daily_orders(world, 5))

    load_one_page_of_payments(world)

    (bar,) = bars(open_page(lambda: health_banner.show(), world.desk))
    assert "Payments: 2 read so far" in bar
    assert bars(open_page("status", world.desk)) == [bar]
    assert "Orders that could not be checked: 3" in text_of(open_page("overview", world.desk))

    world.work()

    assert bars(open_page(lambda: health_banner.show(), world.desk)) == []
    assert "Complete from" in text_of(open_page("status", world.desk))
    assert "Nothing needs a person now" in text_of(open_page("overview", world.desk))
    assert "there are no deliveries" in text_of(open_page("deliveries", world.desk))
