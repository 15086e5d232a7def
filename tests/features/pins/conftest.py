import pytest

from botcmds.features.pins import sync


@pytest.fixture
def memory(home):
    return home.workspace / "MEMORY.md"


@pytest.fixture(autouse=True)
def settle_quickly(monkeypatch):
    monkeypatch.setattr(sync, "SETTLE_SECONDS", 0.01)
