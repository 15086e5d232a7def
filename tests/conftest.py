import pytest
from hypothesis import settings

from botcmds.sessions.search import findings
from tests.support.home import NEW, OLD, Home

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def patient_searches(monkeypatch):
    """On a busy machine a search would answer with its progress first."""
    monkeypatch.setattr(findings, "PATIENCE_SECONDS", 100)


@pytest.fixture
async def home(tmp_path):
    home = Home(tmp_path)
    yield home
    await home.restart()


@pytest.fixture(params=[NEW, OLD], ids=["sqlite", "json"])
def either(request, home):
    """A home with each kind of store."""
    home.release(request.param)
    return home
