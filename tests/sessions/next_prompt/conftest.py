import pytest


@pytest.fixture(params=["2026.9.6", "2026.3.13"])
def both(home, request):
    home.release(request.param)
    return home
