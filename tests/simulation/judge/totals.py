"""Checks a period's figures: while open, as closed, and with the adjustments made since."""

from collections import Counter, defaultdict
from decimal import Decimal

from services.workflows.closing.closed import closes_of
from services.workflows.closing.report import make_report
from tests.simulation.arithmetic import LOST, PAID, PAID_IN_SHOP, REFUNDED, WON, is_in_force

IN_NET = ("provider", "refunds", "chargebacks", "fees")
LINES = ("shop", *IN_NET, "statement")


class Totals:
    def __init__(self, scene):
        self._scene = scene
        # By the id of each close, its figures when it was made.
        self._frozen = {}

    def judge_new_close(self):
        scene = self._scene
        closes = scene.period and closes_of(scene.world.desk, ["shop"], scene.period)
        if closes and closes[0].id not in self._frozen:
            yield from self.judge()

    def judge(self):
        """Checks the report of all accounts. Only the account "shop" is ever closed."""
        scene, desk = self._scene, self._scene.world.desk
        if scene.period is None:
            return
        report = make_report(desk, list(desk.accounts), scene.period)
        scene.faults["judged: closed periods"] += bool(report.closes)
        figures = {
            (book.currency, line): figure.amount
            for (account, book, line), figure in report.bridge.figures.items()
            if account == "shop" and line in LINES and figure.amount
        }
        items = [item for item in report.items(desk, LINES) if item.account == "shop"]
        if figures != _sums(items, lambda item: (item.currency, item.line)):
            yield f"false total: {figures} are not the sums of their items"
        for book in report.bridge.books:
            net = sum(figures.get((book.currency, line), 0) for line in IN_NET)
            if not book.direction and report.bridge.figure(book, "net").amount != net:
                yield f"false total: the net in {book.currency} is not {net}"
        if report.closes and self._frozen.setdefault(report.closes[0].id, figures) != figures:
            yield f"false total: closed figures have changed to {figures}"
        if "shop" not in report.without_statement and not scene.reach.statement:
            yield "false total: it claims a complete statement, and none is in force"
        yield from _false_items(scene, [*items, *report.adjustments])


def _sums(items, key):
    sums = Counter()
    for item in items:
        sums[key(item)] += item.amount
    return {key: amount for key, amount in sums.items() if amount}


def _false_items(scene, items):
    """Each order and object must count as it does in some state that paydesk may believe."""
    items = [item for item in items if item.line in LINES]
    shown = _sums(items, lambda item: (item.line, item.object_id or item.order_id, item.currency))
    allowed = defaultdict(set)
    for part in (_orders, _payments_and_refunds, _disputes, _statement):
        for line, id_, currency, amount in part(scene):
            allowed[line, id_, currency].add(amount)
    for key in sorted(shown.keys() | allowed.keys()):
        amounts = allowed[key] or {0}
        if shown.get(key, 0) not in amounts:
            expected = " or ".join(map(str, sorted(amounts)))
            yield f"false total: {' '.join(key)} counts {shown.get(key, 0)}, not {expected}"


def _orders(scene):
    filed = [row for file in scene.reach.files_of("orders") for row in file.rows.items()]
    for number, latest in (dict(filed) | scene.history.orders).items():
        is_real = number in scene.history.orders
        for state in scene.beliefs.of_order(number) if is_real else [latest]:
            is_booked = state and state.status in PAID_IN_SHOP and state.paid_at in scene.period
            yield "shop", number, latest.currency, state.amount if is_booked else 0


def _payments_and_refunds(scene):
    for what, line, done, sign in (
        ("payments", "provider", {PAID}, 1),
        ("refunds", "refunds", REFUNDED, -1),
    ):
        for id_, record in scene.history.objects[what].items():
            currency, row = scene.history.states[id_][-1].currency, _row(scene, id_)
            if what == "refunds" and not (row or scene.reach.read[record.payment.id]):
                # Its notification names no merchant, so it counts only once it is confirmed.
                yield line, id_, currency, 0
            for state in scene.beliefs.of_object(id_):
                times = [state.since if state and state.status in done else None]
                if row and scene.reach.read[id_] < row.place:
                    # A statement has only the time of booking.
                    times.append(row.at)
                for time in times:
                    counts = time is not None and time in scene.period
                    yield line, id_, currency, sign * state.amount if counts else 0
                    yield "fees", id_, currency, -row.fee if counts and row else 0


def _disputes(scene):
    for id_, case in scene.history.objects["chargebacks"].items():
        row = _row(scene, id_)
        for belief in scene.beliefs.of_objects(scene.history.disputes_of(case.payment)):
            status = belief[case].status if case in belief else None
            is_loss = status == LOST and is_in_force(case, belief)
            # A case counts on the day it was opened, or on that of its statement row.
            for time in [row.at if row else case.created_at] + [case.created_at] * bool(row):
                counts = time in scene.period
                amount = Decimal(case.amount) if counts and is_loss else 0
                fee = Decimal(case.fee) if counts and status in {LOST, WON} else 0
                yield "chargebacks", id_, case.payment.currency, -amount
                yield "fees", id_, case.fee_currency, -fee
                if row and not scene.reach.read[id_]:
                    # Only the provider itself tells a dispute's fee.
                    yield "fees", id_, case.fee_currency, 0


def _statement(scene):
    for id_, row in scene.reach.statement.rows.items() if scene.reach.statement else ():
        yield "statement", id_, row.currency, row.amount - row.fee if row.at in scene.period else 0


def _row(scene, id_):
    return scene.reach.statement and scene.reach.statement.rows.get(id_)
