"""What is said of a real compaction and a real reset, against the requests that the model then gets."""

import re

import pytest

from tests.gateway.test_why import DM, ask, move_back
from tests.support import telegram
from tests.support.bridged import bridged
from tests.support.home import until

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]

MODEL = {"id": "model", "name": "Loopback", "contextWindow": 48_000, "maxTokens": 1024}
GATEWAY = {
    "start": False,
    "config": {
        "session": {"dmScope": "per-channel-peer", "reset": {"mode": "idle", "idleMinutes": 600}},
        "models": {"providers": {"loopback": {"models": [MODEL]}}},
        "agents": {"defaults": {"compaction": {"mode": "default", "keepRecentTokens": 6000}}},
    },
}
LONG = "word " * 3000
WARNING = "To keep a detail for certain"


def markers(text):
    return set(re.findall(r"MARK-\d+", text))


def told(gateway, words):
    return [call for call in gateway.bot.sent if words in call.text]


async def test_a_compaction_is_foreseen_warned_of_announced_once_and_undone(gateway):
    async with bridged(gateway) as app:
        await ask(app, DM, "/session notify before 10m")
        foreseen = []
        for number in range(20):
            await gateway.turn(f"MARK-{number} {LONG}", expect="^Reply")
            status = await ask(app, DM, "/session status")
            if "summary of what came before" in str(status):
                break
            foreseen.append(status.data["messages_to_compaction"])
            if foreseen[-1] in (1, 2, 3):
                await until(lambda: told(gateway, WARNING))
        assert foreseen[-1] == 1 < foreseen[-2] <= 3
        (notice,) = await until(lambda: told(gateway, "🗜️ To make room"))
        assert gateway.bot.sent[-1] is notice
        request = (await gateway.turn("And now?", expect="^Reply")).request
        sent = [text for text in request.texts("user") if LONG.strip() in text]
        # Each turn is a message and its reply, and the kept part may begin with a reply.
        assert (int(re.search(r"replaced (\d+) older", notice.text)[1]) + 1) // 2 == number + 1 - len(sent)
    async with bridged(gateway) as app:
        assert "replaced by a summary" in (await gateway.turn("/session log")).reply.text
        assert "MARK-0" not in request.text
        await gateway.turn("/session resume")
        assert "MARK-0" in (await gateway.turn("And with that?", expect="^Reply")).request.text
        assert "brought back" in (await gateway.turn("/session status")).reply.text
        assert len(told(gateway, "🗜️ To make room")) == len(told(gateway, WARNING)) == 1


async def test_the_overview_names_real_chats(gateway):
    async with bridged(gateway):
        for place in (None, telegram.group(), telegram.topic()):
            await gateway.turn("Hello.", place, expect="^Reply")
        text = (await gateway.turn("/session all", expect="🗂️")).reply.text
    assert f"{telegram.USER.first_name}" in text and "Unnamed" not in text and " id:" not in text
    assert all(f"(Telegram {place})" in text for place in ("DM", "group", "topic"))


@pytest.mark.long
async def test_a_resets_notice_counts_what_was_carried_over(gateway):
    async with bridged(gateway):
        await gateway.turn("/new")
        for number in range(5):
            await gateway.turn(f"MARK-{number}", expect="^Reply")
    await gateway.stop()
    move_back(gateway)
    await gateway.start()
    async with bridged(gateway):
        status = (await gateway.turn("/session status")).reply.text
        await gateway.turn("Good morning.", expect="^Reply")
        (notice,) = await until(lambda: told(gateway, "🔄"))
        # Telegram still quotes the latest messages beside the one that set off the reset.
        request = (await gateway.turn("And now?", expect="^Reply")).request
    assert markers(request.text) == {"MARK-2", "MARK-3", "MARK-4"}
    for text in (status, notice.text):
        assert "only the last 6 messages" in text and "afresh" not in text
