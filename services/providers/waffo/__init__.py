from services.providers.waffo.provider import Waffo

__all__ = ["Waffo"]
