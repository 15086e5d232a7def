"""Each fix changes the model's next request as its preview promises, on a gateway that keeps running."""

import asyncio
import re
import uuid

import pytest
import pytest_asyncio

from tests.support.bridged import bridged
from tests.support.gateway import PATIENCE
from tests.support.home import until
from tests.support.telegram import group

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {
    "start": False,
    "config": {
        "channels": {"telegram": {"historyLimit": 1}},
        "agents": {"defaults": {"contextInjection": "never"}},
    },
}


async def is_applied(gateway):
    config = await gateway.client.call("config.get", {})
    assert config["valid"], config["issues"]
    return config["appliedConfigHash"] == config["configRevisionHash"]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def confirm(gateway):
    async def send(command, chat=None):
        """Gives the preview, once the gateway has taken up the change."""
        preview = (await gateway.turn(command, chat, expect="confirm")).reply.text
        read = len(gateway.log)
        await gateway.turn(re.search(r"/sess\w* confirm \w+", preview)[0], chat, expect="✅|Undid")
        await until(lambda: "config change detected" in gateway.log[read:], PATIENCE)
        async with asyncio.timeout(PATIENCE / 5):
            while not await is_applied(gateway):
                await asyncio.sleep(0.1)
        return preview

    async with bridged(gateway):
        yield send


async def said(gateway, chat=None):
    """A new marker, and the request that carried it."""
    marker = uuid.uuid4().hex
    return marker, (await gateway.turn(marker, chat, expect="Reply")).request


async def test_the_files_arrive_and_then_arrive_whole_at_the_stated_cost(gateway, confirm):
    (gateway.workspace / "SOUL.md").write_text("rule\n" * 9000, encoding="utf-8")
    memory = "START\n" + "fact\n" * 4000 + "MIDDLE\n" + "fact\n" * 2000
    (gateway.workspace / "MEMORY.md").write_text(memory, encoding="utf-8")
    assert "START" not in (await said(gateway))[1].system
    await confirm("/session policy fix files on")
    _, cut = await said(gateway)
    assert "START" in cut.system
    assert "MIDDLE" not in cut.system
    preview = await confirm("/session policy fix memory 50000")
    _, whole = await said(gateway)
    assert memory.strip() in whole.system
    stated = int(re.search(r"about ([\d,]+) more tokens", preview)[1].replace(",", ""))
    assert stated == pytest.approx((len(whole.system) - len(cut.system)) / 4, rel=0.05)


async def test_separate_dms_start_afresh_and_undo_brings_the_shared_one_back(gateway, confirm):
    marker, _ = await said(gateway)
    await confirm("/session policy fix dms separate")
    _, request = await said(gateway)
    assert not request.texts("assistant")
    await confirm("/session policy undo")
    _, request = await said(gateway)
    assert request.texts("assistant")
    assert marker in request.text


@pytest.mark.long
async def test_the_gateway_accepts_a_longer_keep_and_a_later_reset(gateway, confirm):
    for fix in ("keep 3650d", "reset 30d"):
        await confirm(f"/session policy fix {fix}")
    session = (await gateway.client.call("config.get", {}))["config"]["session"]
    assert session["maintenance"]["pruneAfter"] == "3650d"
    assert session["resetByType"]["direct"]["idleMinutes"] == 43_200


@pytest.mark.long
async def test_a_higher_history_limit_brings_the_first_turn_back(gateway, confirm):
    chat = group(-505)
    for _ in range(5):
        _, request = await said(gateway, chat)
    assert len(request.texts("assistant")) <= 2
    assert "more tokens" in await confirm("/session policy fix history 20", chat)
    assert len((await said(gateway, chat))[1].texts("assistant")) == 5
    await confirm("/session policy fix history off", chat)
    assert len((await said(gateway, chat))[1].texts("assistant")) == 6
