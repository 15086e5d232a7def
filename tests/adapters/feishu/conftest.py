import pytest

from botcmds.adapters.feishu import PLATFORM
from tests.support.feishu import FeishuServer


@pytest.fixture
async def server():
    async with FeishuServer() as server:
        yield server


@pytest.fixture
def bot(server):
    return server.add_app("companion")


@pytest.fixture
async def outbox(server, bot):
    outbox = await PLATFORM.outbox(server.credentials(bot))
    yield outbox
    await outbox.close()
