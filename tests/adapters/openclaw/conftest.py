import pytest

from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.adapters.openclaw.sealing import Endpoint
from tests.support.home import OWNER, serving, until


@pytest.fixture
async def endpoint(home):
    """A running botcmds that has no credentials, and so answers through OpenClaw."""
    home.configure(
        channels={"telegram": {"allowFrom": [OWNER], "groupPolicy": "open"}},
        commands={"ownerAllowFrom": [f"telegram:{OWNER}"]},
    )
    await home.app.bridge.install(home.context)
    path = endpoint_file(home.context.openclaw.locations)
    async with serving(home.app):
        await until(path.exists)
        yield Endpoint.loads(path.read_bytes())
