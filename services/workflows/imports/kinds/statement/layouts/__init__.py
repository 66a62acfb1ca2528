"""The providers' own reports, which are recognised by their column names and need no mapping."""

from services.workflows.imports.kinds.statement.layouts.adyen import AdyenSettlement
from services.workflows.imports.kinds.statement.layouts.base import Layout, Movement
from services.workflows.imports.kinds.statement.layouts.komoju import KomojuSettlement
from services.workflows.imports.kinds.statement.layouts.paypal import PayPalActivity
from services.workflows.imports.kinds.statement.layouts.stripe import StripeItemized

__all__ = ["LAYOUTS", "Layout", "Movement"]

LAYOUTS: tuple[type[Layout], ...] = (
    AdyenSettlement,
    KomojuSettlement,
    PayPalActivity,
    StripeItemized,
)
