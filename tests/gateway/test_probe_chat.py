"""/probe as someone meets it: typed into the assistant's own Telegram chat."""

import asyncio

import pytest

from tests.features.probe.obedient import MEMORY, Obedient, write_workspace
from tests.support.bridged import bridged
from tests.support.gateway import PATIENCE

pytestmark = [pytest.mark.gateway, pytest.mark.long, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {
    "start": False,
    "config": {
        "session": {"reset": {"mode": "idle", "idleMinutes": 1}},
        "hooks": {"internal": {"enabled": True, "entries": {"session-memory": {"enabled": True}}}},
    },
}
PAST_THE_IDLE_LIMIT = 62


async def test_one_message_updates_then_the_report_comes_and_no_reset_saves_the_probe(gateway):
    write_workspace(gateway.workspace, MEMORY=MEMORY)
    model, bot = Obedient(), gateway.bot

    async def answer(request):
        if "houseplant" in request.prompt:
            await asyncio.sleep(PAST_THE_IDLE_LIMIT)
        return model(request)

    gateway.model.answer = answer
    async with bridged(gateway):
        since = len(bot.calls)
        first = await gateway.turn("/probe 4")
        await bot.calls.wait_for(
            lambda _: sum(call.method == "sendDocument" for call in bot.calls[since:]) == 1,
            since=since,
            timeout=PATIENCE,
        )

    calls = bot.calls[since:]
    edits = [call.text for call in calls if call.method == "editMessageText"]
    messages = [call.text for call in calls if call.method == "sendMessage"]
    assert "tokens" in first.reply.text and any("1 of 4" in text for text in edits)
    assert len(messages) == 2 and "held for all 4 turns" in messages[1]
    assert "how its reply was judged" in calls[-1].params["caption"]
    assert list(gateway.workspace.glob("memory/*.md")) == []
