from datetime import timedelta

import pytest

from services.state.inquiry.listing import listing_job


@pytest.mark.parametrize(("page_size", "first_page"), [(7, 1), (20, 0), (1000, 0)])
def test_five_silent_months_are_all_found_once(world, page_size, first_page):
    world.waffo.inquiries.max_page_size = page_size
    world.waffo.inquiries.first_page = first_page
    payment = world.waffo.create_payment()
    made = []
    for _ in range(250):
        made.append(world.waffo.create_chargeback(payment, notify=False).id)
        world.later(seconds=timedelta(days=152).total_seconds() / 250)
    job = listing_job(world.desk, world.desk.account("shop"))
    for _ in range(2):
        assert job.run(world.desk.db, world.clock) is None
        world.derive()
    assert sorted(row["id"] for row in world.rows("chargebacks")) == sorted(made)
    assert world.open_cases().count("chargeback_due") == 250
