import pytest
from hypothesis import settings

from tests.support.home import Home

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
async def home(tmp_path):
    home = Home(tmp_path)
    yield home
    await home.restart()
