from services.providers.waffo.billing import WaffoBilling
from services.providers.waffo.cancelling import WaffoCancelling
from services.providers.waffo.connecting import WaffoConnecting
from services.providers.waffo.notifying import WaffoNotifying
from services.providers.waffo.provider import Waffo
from services.providers.waffo.relay import WaffoRelay
from services.providers.waffo.support import WaffoSupport

# Here, because the parts import the provider.
Waffo.parts = (
    WaffoBilling,
    WaffoCancelling,
    WaffoConnecting,
    WaffoNotifying,
    WaffoRelay,
    WaffoSupport,
)

__all__ = ["Waffo"]
