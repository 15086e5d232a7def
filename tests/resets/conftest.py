import pytest

from tests.support.home import NEW, OLD


@pytest.fixture(params=[NEW, OLD], ids=["sqlite", "json"])
def either(request, home):
    """A home with each kind of store."""
    home.release(request.param)
    return home
