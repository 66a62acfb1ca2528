from services.providers.sixmm.provider import SixMM

__all__ = ["SixMM"]
