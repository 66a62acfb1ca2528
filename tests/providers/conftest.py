import pytest

from services.providers.registry import PROVIDERS
from tests.providers.toys import TOYS


@pytest.fixture(autouse=True)
def _toys_are_registered(monkeypatch):
    for name, provider_type in TOYS.items():
        monkeypatch.setitem(PROVIDERS, name, provider_type)
