"""The actions behind the Demo screen's buttons."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from threading import Lock

from services.core.desk import Desk
from services.demo.live import live_demo
from services.demo.market import Highlight, Market
from services.state.projection import catch_up

# This is longer than the settling time, so a difference shows as a mismatch at once.
SETTLED = timedelta(minutes=16)


class Demo:
    """The running demo. A method that creates an order or a chargeback returns its id."""

    def __init__(self) -> None:
        self._running = ExitStack()
        self._resetting = Lock()
        self.reset()

    @property
    def demo(self) -> "Demo":
        return self

    @property
    def desk(self) -> Desk:
        return self._live.stage.desk

    @property
    def highlights(self) -> dict[Highlight, str]:
        return self._live.stage.market.highlights

    @property
    def receiver_is_up(self) -> bool:
        return self._live.stage.deliver is not None

    @property
    def key_is_current(self) -> bool:
        return self._live.stage.knows_waffos_key

    def reset(self) -> None:
        """Starts a new demo. The old one serves other tabs until the new one is ready."""
        with self._resetting:
            fresh = ExitStack()
            self._live = fresh.enter_context(live_demo())
            old, self._running = self._running, fresh
            old.close()

    def close(self) -> None:
        self._running.close()

    def take_payment(self) -> str:
        with self._acting() as market:
            return market.sell().order_id

    def lose_notification(self) -> str:
        with self._acting(then=SETTLED) as market:
            return market.sell(lose=True).order_id

    def pay_twice(self) -> str:
        with self._acting(then=SETTLED) as market:
            return market.pay(market.sell().order).order_id

    def open_chargeback(self) -> str:
        with self._acting() as market:
            return market.waffo.create_chargeback(market.sell().payment, deadline=timedelta(2)).id

    def take_endpoint_down(self) -> str:
        with self._acting(then=SETTLED) as market:
            self._live.stop_receiver()
            return market.sell().order_id

    def bring_endpoint_up(self) -> None:
        with self._acting():
            self._live.start_receiver()

    def rotate_key(self) -> str:
        with self._acting() as market:
            market.waffo.rotate_key()
            return market.sell().order_id

    def install_key(self) -> None:
        with self._acting():
            self._live.stage.install_waffos_key()

    def move_clock(self, by: timedelta) -> None:
        with self._acting(then=by):
            pass

    @contextmanager
    def _acting(self, then: timedelta = timedelta(0)) -> Iterator[Market]:
        """Wraps an action: afterwards it moves the clock on by `then`, and derives the state."""
        live = self._live
        with live.lock:
            yield live.stage.market
            live.stage.move_to(live.stage.clock() + then)
            live.settle()
        catch_up(live.stage.desk)
