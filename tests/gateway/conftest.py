"""One real gateway for each module, and for each release that the module's tests ask for.

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"config": {...}, "env": {"TZ": "Asia/Shanghai"}}  # optional arguments of RealGateway

@pytest.mark.releases("new", "old")  # without the mark, new alone
async def test_something(gateway): ...
"""

import pytest
import pytest_asyncio

from tests.support.gateway import PATIENCE, NotInstalled, RealGateway


def pytest_configure(config):
    config.addinivalue_line("markers", "releases(*names): the OpenClaw releases that `gateway` stands for")


def pytest_generate_tests(metafunc):
    if "gateway" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("releases")
        metafunc.parametrize("gateway", mark.args if mark else ["new"], indirect=True, scope="module")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gateway") and not item.get_closest_marker("timeout"):
            item.add_marker(pytest.mark.timeout(3 * PATIENCE))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def gateway(request):
    try:
        real = RealGateway(request.param, **getattr(request.module, "GATEWAY", {}))
    except NotInstalled as reason:
        pytest.skip(str(reason))
    async with real:
        yield real
