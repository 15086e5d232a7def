import pytest

from botcmds.pins import memory_file


@pytest.fixture
def memory(home):
    return home.workspace / "MEMORY.md"


@pytest.fixture(autouse=True)
def settle_quickly(monkeypatch):
    monkeypatch.setattr(memory_file, "SETTLE_SECONDS", 0.01)
