"""Stripe's `expand`, which replaces an id in an answer by the object that it names."""

from collections.abc import Callable
from dataclasses import dataclass

from services.demo.sandbox.stripe.documents import BASIL, EVIDENCE_FILES, Documents
from services.demo.sandbox.stripe.objects import Books, Charge, Invoice
from services.demo.sandbox.stripe.wire import StripeError
from services.demo.sandbox.wire import Json

MAX_DEPTH = 4
LINKS = {"balance_transaction", "failure_balance_transaction", "charge", "latest_charge"}
LINKS |= {"customer", "invoice", "latest_invoice", "payment_intent", "source", "subscription"}
LINKS |= set(EVIDENCE_FILES)


@dataclass(frozen=True)
class Expander:
    books: Books
    documents: Documents
    # It is called with the name of each list that is read, and raises if the key may not.
    authorise: Callable[[str], None]

    def expand(self, document: Json, path: str) -> None:
        names = path.split(".")
        if len(names) > MAX_DEPTH:
            raise StripeError(f"You cannot expand more than {MAX_DEPTH} levels of a property.")
        self._follow(document, names, path)

    def _follow(self, holder: Json, names: list[str], path: str) -> None:
        name, *rest = names
        included = self._include(holder, name)
        if name == "failure_balance_transaction" and name not in holder:
            # A refund has this field only once it has failed, but it can always be expanded.
            return
        if name not in holder or not (rest or included or name in LINKS):
            raise StripeError(f"This property cannot be expanded ({path}).")
        value = holder[name]
        if isinstance(value, str):
            linked = self.books.find(value) if name in LINKS else None
            if linked is None:
                raise StripeError(f"This property cannot be expanded ({path}).")
            self.authorise(
                "balance_transaction_sources" if name == "source" else f"{linked.object}s"
            )
            value = holder[name] = self.documents.of(linked)
        for inner in value if isinstance(value, list) else [value]:
            # A transaction's source may be of a type that lacks the next property.
            if rest and inner and not (name == "source" and rest[0] not in inner):
                self._follow(inner, rest, path)

    def _include(self, holder: Json, name: str) -> bool:
        """Add one of the lists that an object has only when it is expanded."""
        if name not in ("refunds", "payments"):
            return False
        owner = self.books.find(holder.get("id", ""))
        if isinstance(owner, Charge) and name == "refunds":
            holder.setdefault(name, self.documents.charge_refunds(owner))
        elif isinstance(owner, Invoice) and name == "payments" and self.documents.version >= BASIL:
            holder.setdefault(name, self.documents.invoice_payments(owner))
        return name in holder
