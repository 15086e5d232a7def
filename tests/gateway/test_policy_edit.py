"""Real releases accept the owner's edits, and obey them while running."""

import asyncio
import json
import uuid

import pytest

from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from tests.support.editing import confirmed
from tests.support.gateway import PATIENCE
from tests.support.home import DM
from tests.support.telegram import group

pytestmark = [
    pytest.mark.gateway,
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.releases("new", "old"),
]
SESSION = {
    "reset": {"mode": "idle", "idleMinutes": 600},
    "resetByChannel": {"discord": {"mode": "daily"}},
}
GATEWAY = {"start": False, "config": {"session": SESSION}}
# Each row is validated once. Within a row, no edit removes what another wrote.
ROWS = [
    ["preset personal", "queue steer"],
    ["preset heavy", "queue collect 750ms"],
    ["preset support", "queue followup 0ms"],
    ["set all idle 3d", "set dm never", "set group idle 2h", "set thread never", "set telegram daily 0"],
    ["set all never", "set dm daily 4", "set group daily 5", "set thread idle 1d", "set feishu idle 7d"],
    ["set dm idle 7d", "set group never", "set thread daily 23", "set telegram never"],
    ["set all daily 6"],
]


@pytest.fixture
def edit(gateway):
    async def apply(arguments):
        app = App(gateway.env)
        try:
            await confirmed(
                lambda text: app.answer(Request(text, DM, Sender(DM.id), role=Role.OWNER)),
                f"/session policy {arguments}",
            )
        finally:
            await app.close()

    return apply


async def test_every_form_passes_the_releases_own_validation(gateway, edit):
    for row in ROWS:
        gateway.write_config({"session": SESSION})
        for arguments in row:
            await edit(arguments)
        result = await gateway.cli("config", "validate")
        assert result.returncode == 0, (row, result.stdout + result.stderr)


@pytest.mark.long
async def test_a_running_gateway_obeys_without_a_restart(gateway, edit):
    gateway.write_config({"session": SESSION})
    gateway.config_path.write_text(f"// mine\n{json.dumps(gateway.config, indent=2)}", encoding="utf-8")
    await gateway.start()
    process = gateway.process
    keys = {"group": "agent:main:telegram:group:-404", "dm": "agent:main:telegram:direct:7"}

    async def conversation_after_a_message(key):
        """Not over RPC's `agent`, as the old release's refreshes a session before it checks it."""
        asked, word = len(gateway.model.requests), uuid.uuid4().hex
        if gateway.release == "new" and key == keys["group"]:
            await gateway.turn(word, group(-404))
        else:
            params = {"sessionKey": key, "message": word, "idempotencyKey": word}
            await gateway.client.call("chat.send", params)
        await gateway.model.requests.wait_for(lambda r: word in r.prompt, since=asked, timeout=PATIENCE)
        app = App(gateway.env)
        try:
            entry = (await app.context.openclaw.view()).store("main").get(key)
        finally:
            await app.close()
        return entry.raw["sessionId"], entry.started_at

    before = {name: await conversation_after_a_message(key) for name, key in keys.items()}
    await edit("set group idle 1m")
    await asyncio.sleep(70)  # The silence that is under test.
    assert await conversation_after_a_message(keys["group"]) != before["group"]
    assert await conversation_after_a_message(keys["dm"]) == before["dm"]
    assert process.poll() is None
    assert "restarting" not in gateway.log.lower()
    assert gateway.config_path.read_text(encoding="utf-8").startswith("// mine")
