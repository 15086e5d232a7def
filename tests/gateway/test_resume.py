"""What resume and autorecall put in the model's request, in the owner's DM under the default `dmScope`."""

import asyncio
import uuid

import pytest

from botcmds.base.chat import Request, Role, Sender
from botcmds.features.resume.autorecall import read_ahead
from tests.support.bridged import bridged
from tests.support.gateway import PATIENCE
from tests.support.home import DM, MAIN_KEY

pytestmark = [
    pytest.mark.gateway,
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.releases("new", "old"),
]

GATEWAY = {
    "start": False,
    "config": {
        "commands": {"ownerAllowFrom": ["telegram:111"]},
        "agents": {"defaults": {"compaction": {"mode": "default", "keepRecentTokens": 10}}},
    },
}
OPENING, FACT = "Always answer in verse.", "The spare key is under the flowerpot."
QUESTION = "Where is the spare key?"


async def talk(gateway, text):
    """A turn by the inbound path: on Telegram or, on the release that cannot reach ours, over `chat.send`."""
    if gateway.release == "new":
        return (await gateway.turn(text)).request
    message = {"sessionKey": MAIN_KEY, "message": text, "idempotencyKey": uuid.uuid4().hex}
    async with asyncio.timeout(PATIENCE):
        while (await gateway.client.call("chat.send", message))["status"] in ("started", "in_flight"):
            await asyncio.sleep(0.1)
    return gateway.model.requests[-1]


async def test_what_a_compaction_and_a_reset_took_reaches_the_model(gateway):
    async with bridged(gateway) as app:

        async def ask(text):
            reply = await app.answer(Request(text, DM, Sender("111", "Ann"), role=Role.OWNER))
            assert reply.ok, str(reply)
            return reply

        for text in (OPENING, "Good morning.", FACT, *(f"Story {n}. " + "word " * 200 for n in range(6))):
            await talk(gateway, text)
        await talk(gateway, "/compact")
        forgetful = await talk(gateway, "Anything new?")
        assert (OPENING in forgetful.text, FACT in forgetful.text) == (False, False)

        await ask("/session resume")
        assert FACT in (await talk(gateway, "And now?")).system
        await ask("/session resume off")

        await ask("/session autorecall on")
        await read_ahead(app.context)
        recalled = await talk(gateway, QUESTION)
        assert (OPENING in recalled.prompt, FACT in recalled.prompt) == (True, True)
        assert recalled.system == forgetful.system
        assert (await talk(gateway, QUESTION)).text.count(FACT) == 1

        await talk(gateway, "/new")
        assert FACT not in (await talk(gateway, QUESTION)).text
        await ask((await ask("/session resume")).data["confirm"])
        resumed = (await talk(gateway, "And after that?")).system
        assert (resumed.count(FACT), "recalled_messages" in resumed) == (1, False)
