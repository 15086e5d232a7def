"""A group's own timeout beside real gateways, on the real clock."""

import asyncio

import pytest

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.base.times import now_ms
from tests.support.bridged import bridged
from tests.support.gateway import PATIENCE
from tests.support.home import serving, until, view_of
from tests.support.telegram import User, group

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
ADMIN, MEMBER = User(501), User(502)
GATEWAY = {"start": False}


def entry(app, key):
    return view_of(app.context).store("main").get(key)


async def test_an_admins_minute_ends_group_a_and_leaves_group_b(gateway, monkeypatch):
    a, b = group(-401), group(-402)
    gateway.telegram.promote(ADMIN, a)
    monkeypatch.setattr(gateway.model, "answer", lambda request: "Noted, loquat.")
    async with bridged(gateway) as app:
        refusal = await gateway.turn("/sess policy idle 1m", a, user=MEMBER)
        assert "admin" in refusal.reply.text
        assert app.context.db.rows("select * from timeouts") == []
        accepted = await gateway.turn("/sess policy idle 1m", a, user=ADMIN)
        assert "after 1 min idle" in accepted.reply.text
        for chat in (b, a):
            await gateway.turn("the word is quince", chat, user=MEMBER)
        spoke_at = now_ms()
        await until(lambda: entry(app, "agent:main:telegram:group:-401").is_blank, PATIENCE)
        assert now_ms() - spoke_at > 55_000
        # `text` is all that the model reads, Telegram's quoted messages included.
        after_a, after_b = [(await gateway.turn("which word?", chat, user=MEMBER)).request for chat in (a, b)]
        assert "quince" not in after_a.text
        assert "loquat" not in after_a.text
        assert "quince" in after_b.text


@pytest.mark.releases("new", "old")
async def test_a_quiet_conversation_is_reset_and_a_running_one_is_not(gateway, monkeypatch):
    if gateway.process is None:
        await gateway.start()
    quiet, busy = (f"agent:main:telegram:group:-403:topic:{number}" for number in (1, 2))
    is_asked, may_answer = asyncio.Event(), asyncio.Event()

    async def answer(request):
        if "think hard" in request.prompt:
            is_asked.set()
            await may_answer.wait()
        return "Done."

    monkeypatch.setattr(gateway.model, "answer", answer)
    app = App(gateway.env)
    try:
        async with serving(app):
            request = Request(
                "/session policy idle 1m", Chat("telegram", "-403", True), Sender("1"), role=Role.ADMIN
            )
            assert (await app.answer(request)).ok
            await gateway.agent_turn("the word is medlar", busy)
            run = asyncio.create_task(gateway.agent_turn("think hard", busy))
            await is_asked.wait()
            await gateway.agent_turn("the word is quince", quiet)
            await until(lambda: entry(app, quiet).is_blank, PATIENCE)
            assert not run.done()
            if gateway.release == "new":
                listing = await gateway.client.call("sessions.list", {"search": "group:-403"})
                assert {s["key"]: s["hasActiveRun"] for s in listing["sessions"]} == {
                    busy: True,
                    quiet: False,
                }
            may_answer.set()
            await run
            assert "quince" not in (await gateway.agent_turn("which word?", quiet)).text
            assert "medlar" in (await gateway.agent_turn("which word?", busy)).text
    finally:
        await app.close()
