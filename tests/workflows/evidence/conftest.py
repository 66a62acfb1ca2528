from tests.state.chargebacks.conftest import case

__all__ = ["case"]
