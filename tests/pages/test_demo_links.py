from unittest.mock import create_autospec

from services.demo.controls import Demo
from tests.pages.harness import open_page


def test_a_reset_takes_away_the_links_to_orders_that_are_gone(world):
    # Thirty days of history, twice, would be slow and show nothing more here.
    demo = create_autospec(Demo, instance=True)
    demo.highlights = {}
    demo.take_payment.return_value = "1148"
    app = open_page("demo", world.desk, demo=demo)

    def links_after(control):
        return [
            link.label for link in app.button(f"control_{control}").click().run().get("page_link")
        ]

    assert links_after("pay") == ["Trace order 1148"]
    assert links_after("reset") == ["Overview"]
