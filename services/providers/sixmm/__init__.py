from services.providers.sixmm.connecting import SixMMConnecting
from services.providers.sixmm.notifying import SixMMNotifying
from services.providers.sixmm.provider import SixMM
from services.providers.sixmm.relay import SixMMRelay
from services.providers.sixmm.support import SixMMSupport

# Here, because the parts import the provider.
SixMM.parts = (SixMMConnecting, SixMMNotifying, SixMMRelay, SixMMSupport)

__all__ = ["SixMM"]
