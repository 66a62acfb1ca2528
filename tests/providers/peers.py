"""Each provider's side of the contract tests. A new provider adds one class to `PEERS`.

A peer has the name of its `account`, which it adds to the world if that is not there yet, and:

- `pay(order_id)`: makes a successful payment of 100.00 at the provider, sends no notification,
  and returns its id. With an API, an inquiry must then find it.
- `notification(merchant=None)`, if the provider sends any: the headers and body of a genuine
  notification of a successful payment of 100.00, for this merchant or for another.
"""

import json

import httpx

from tests import bodies
from tests.providers.toys import signature


class WaffoPeer:
    account = "shop"

    def __init__(self, world):
        self.waffo = world.waffo

    def pay(self, order_id):
        return self.waffo.create_payment("100.00", order_id=order_id, notify=False).id

    def notification(self, merchant=None):
        return self.waffo.signed(bodies.payment(merchant=merchant or self.waffo.merchant_id))


class SixMMPeer:
    account = "funds"

    def __init__(self, world):
        self.sixmm = world.sixmm

    def pay(self, order_id):
        return self.sixmm.create_transfer("100.00", order_no=order_id, notify=False).order_no

    def notification(self, merchant=None):
        agent_code = merchant or self.sixmm.agent_code
        return self.sixmm.signed(bodies.transfer(amount="100.00", agentCode=agent_code))


class StripePeer:
    account = "cards"

    def __init__(self, world):
        self.stripe = world.stripe
        settings = world._config(None, with_shop=False, with_stripe=True)["accounts"]["cards"]
        world.reconfigure(accounts={self.account: settings})

    def pay(self, order_id):
        return self.stripe.create_payment("100.00", "USD", order_id=order_id, notify=False).id

    def notification(self, merchant=None):
        intent = {"id": "pi_1", "object": "payment_intent", "status": "succeeded"}
        money = {"amount": 10000, "amount_received": 10000, "currency": "usd"}
        event = {"id": "evt_1", "type": "payment_intent.succeeded", "livemode": True}
        return self.stripe.signed(event | {"account": merchant, "data": {"object": intent | money}})


class CardsPeer:
    account = "cards"
    secret = "a secret"

    def __init__(self, world):
        self.world, self.objects, self.requests = world, {}, 0
        route = world._route
        world._route = lambda r: self._answer(r) if r.url.host == "cards.test" else route(r)
        settings = {
            "provider": "cards",
            "environment": "test",
            "secret": self.secret,
            "api_url": "https://cards.test",
            "requests_per_second": 1000,
        }
        world.reconfigure(accounts={self.account: settings})

    def pay(self, order_id):
        return self.change("payment", f"P{order_id}", "succeeded", order=order_id)["id"]

    def notification(self, merchant=None):
        return self._signed(
            self.change("payment", "P1", "succeeded", merchant=merchant or "C1", at=None)
        )

    def change(self, kind, id_, status, **fields):
        """Changes an object at the provider now. Returns the notification that would tell it."""
        usual = {"merchant": "C1", "amount": "100.00", "at": self.world.clock().isoformat()}
        self.objects[kind, id_] = {"kind": kind, "id": id_, "status": status} | usual | fields
        return self.objects[kind, id_]

    def send(self, *notifications):
        for notification in notifications:
            assert self.world.inbox.receive(self.account, *self._signed(notification)).status == 200
            self.world.derive()

    def _signed(self, notification):
        body = json.dumps(notification).encode()
        return {"Signature": signature(self.secret, body)}, body

    def _answer(self, request):
        self.requests += 1
        key = request.url.params["kind"], request.url.params["id"]
        return httpx.Response(200, json=self.objects.get(key, {"error": "missing"}))


class WalletPeer:
    account = "wallet"

    def __init__(self, world):
        settings = {"provider": "statement", "payment_methods": ["paypal"]}
        world.reconfigure(accounts={self.account: settings})

    def pay(self, order_id):
        return f"W{order_id}"


# By the provider's name in the configuration.
PEERS = {
    "waffo": WaffoPeer,
    "6mm": SixMMPeer,
    "stripe": StripePeer,
    "cards": CardsPeer,
    "statement": WalletPeer,
}
