from tests.core.access.conftest import desk

__all__ = ["desk"]
