"""The bridge inside a real OpenClaw."""

import asyncio
import contextlib
import time
import uuid
from dataclasses import replace
from datetime import datetime

import pytest

from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.adapters.openclaw.sealing import Endpoint
from botcmds.app import App
from botcmds.base.chat import Chat, Way
from botcmds.base.reply import Button, Reply
from botcmds.base.text import code, plain
from botcmds.openclaw.locations import locate
from botcmds.openclaw.rpc.protocol import GatewayRefused
from tests.support.bridged import bridged, bridged_process, install_bridge, with_bridge
from tests.support.home import until, view_of
from tests.support.model import ToolCall
from tests.support.telegram import USER, User, dm, general, group, supergroup, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]

IDLE_MINUTES = {"direct": 300, "group": 200, "thread": 1}
CONFIG = {
    "session": {
        "resetByType": {kind: {"mode": "idle", "idleMinutes": n} for kind, n in IDLE_MINUTES.items()}
    },
}
GATEWAY = {"config": CONFIG, "env": {"TZ": "Asia/Kathmandu", "no_proxy": "127.0.0.1,told.example"}}
NOT_RUNNING = (
    "botcmds is not running. To start it, run botcmds setup on the machine that runs OpenClaw.\n"
    "botcmds 未运行。请在运行 OpenClaw 的机器上执行 botcmds setup 来启动它。"
)
both_releases = pytest.mark.releases("new", "old")


def answers_of(app):
    """Each request that reaches the core from now on, with its reply."""
    seen, answer = [], app.answer

    async def recording(request):
        seen.append((request, await answer(request)))
        return seen[-1][1]

    app.answer = recording
    return seen


@pytest.fixture
def heard(monkeypatch):
    """What the bridge tells the core about ordinary turns, in order."""
    events = []

    async def notes_for_turn(app, key, chat):
        events.append(("turn", key, chat))
        return f"A note for {key}."

    async def session_ended(app, key, why, *_):
        events.append(("end", key, why))

    monkeypatch.setattr(App, "notes_for_turn", notes_for_turn)
    monkeypatch.setattr(App, "session_ended", session_ended)
    return events


def entry_of(app, key):
    return view_of(app.context).store("main").get(key)


async def sleep_until(moment):
    await asyncio.sleep(moment - time.time())


async def test_status_names_the_gateways_own_key_and_type(gateway, heard):
    async with bridged(gateway) as app:
        answers = answers_of(app)
        for chat, kind in [
            (dm(), "direct"),
            (group(), "group"),
            (topic(42), "thread"),
            (general(), "thread"),
        ]:
            said = await gateway.turn("hello", chat)
            _, key, place = heard[-1]
            assert f"A note for {key}." in said.request.system
            thread = chat.topic and str(chat.topic)
            assert place == Chat("telegram", str(chat.id), kind != "direct", thread, way=Way.BRIDGE)
            listed = await gateway.client.call("sessions.list")
            assert key in [session["key"] for session in listed["sessions"]]
            for command in ("/session status", "/sess status", "／ＳＥＳＳＩＯＮ　status"):
                asked = await gateway.turn(command, chat)
                data = answers[-1][1].data
                assert asked.request is None and "resets in" in asked.reply.text
                assert (data["session_key"], data["type"], data["state"]) == (key, kind, "active")
                assert data["idle_minutes"] == IDLE_MINUTES[kind]
        assert len(answers) == 12


async def test_the_gateways_proxy_variables_and_a_quoted_rich_message_arrive(gateway):
    blocks = [{"type": "paragraph", "text": ["We meet on ", {"type": "bold", "text": "Fridays"}]}]
    rich = dm(USER).message(900, USER, rich_message={"blocks": blocks})
    async with bridged(gateway) as app:
        seen = answers_of(app)
        await gateway.turn("/sess status", reply_to=rich)
        assert app.context.messenger.gateway_env["no_proxy"] == "127.0.0.1,told.example"
    assert seen[0][0].quoted == "We meet on Fridays"


async def test_what_is_not_ours_stays_openclaws(gateway):
    async with bridged(gateway) as app:
        answers = answers_of(app)
        assert "max-age" in (await gateway.turn("/session")).reply.text
        assert "not currently bound" in (await gateway.turn("/session idle 2h")).reply.text
        assert "OpenClaw" in (await gateway.turn("/status")).reply.text
        assert (await gateway.turn("please /remember nothing")).request
        assert answers == []
        assert "/session status" in (await gateway.turn("/session stauts")).reply.text
        assert "/remember" in (await gateway.turn("/remembr tea")).reply.text


async def test_a_group_admin_outside_the_command_allowlist_gets_in_by_sess(gateway):
    admin, member, chat = User(222), User(333), supergroup(-100222)
    gateway.telegram.promote(admin, chat)
    async with bridged(gateway) as app:
        answers = answers_of(app)
        assert "not authorized" in (await gateway.turn("/session status", chat, user=admin)).reply.text
        for user in (member, admin):
            await gateway.turn("/sess policy default", chat, user=user)
        stranger = await gateway.turn("/sess status", user=member)
    assert [reply.data.get("findings") == ["needs-admin"] for _, reply in answers[:2]] == [True, False]
    assert "not allowed" in stranger.reply.text


async def test_a_menu_command_carries_its_message_time_quote_and_language(gateway):
    speaker, chat = replace(USER, language_code="zh-hans"), topic(43)
    async with bridged(gateway) as app:
        answers = answers_of(app)
        quoted = (await gateway.turn("hello", chat)).reply.result
        sent = len(gateway.bot.sent)
        message = gateway.telegram.say("/sess@assistant_bot  help", chat, user=speaker, reply_to=quoted)
        await gateway.bot.sent.wait_for(since=sent)
    [(request, _)] = answers
    assert (request.event_id, request.sent_at) == (str(message["message_id"]), message["date"] * 1000)
    assert (request.quoted, request.locale, request.addressed) == (quoted["text"], "zh-hans", True)


async def test_a_button_comes_back_as_its_command(gateway):
    async with bridged(gateway) as app:
        sent = len(gateway.bot.sent)
        offer = Reply([plain("Look?")], buttons=[Button(plain("Status"), "/session status")])
        await app.context.messenger.notify(Chat("telegram", str(USER.id), False, way=Way.BRIDGE), offer)
        answers = answers_of(app)
        press = gateway.telegram.press(gateway.bot.sent[sent], "Status")
        await gateway.bot.sent.wait_for(since=sent + 1)
    [(request, reply)] = answers
    assert (request.event_id, reply.data["type"]) == (press, "direct")


async def test_a_button_works_for_an_admin_outside_the_command_allowlist(gateway):
    admin, chat = User(222), supergroup(-100223)
    gateway.telegram.promote(admin, chat)
    async with bridged(gateway):
        offer = (await gateway.turn("/sess policy idle", chat, user=admin)).reply
        sent = len(gateway.bot.sent)
        gateway.telegram.press(offer, "10 min", user=admin)
        assert "after 10 min idle" in (await gateway.bot.sent.wait_for(since=sent)).text


async def test_when_sending_fails_openclaw_delivers_the_text_unchanged(gateway):
    words = "[[reply_to_current]] *a* _b_ <b>c</b> [d](e) @someone `f` NO_REPLY"
    lines = [plain(words), plain("MEDIA: nothing.png"), plain("# - 1. x"), code(words)]

    async def answer(request):
        return Reply(lines)

    async with bridged(gateway) as app:
        app.answer = answer
        for command in ("/session status", "/sess status"):
            gateway.bot.fail("sendMessage", 403, "Forbidden: for the test")
            shown = (await gateway.turn(command)).reply.result["text"]
            assert shown.replace("\u2060", "") == "\n".join(map(str, lines))


async def test_a_companion_and_the_bridge_answer_once(gateway):
    companion = gateway.telegram.add_bot("companion_bot")
    async with bridged(gateway, BOTCMDS_TELEGRAM_TOKEN=companion.token) as app:
        await companion.called("getUpdates")
        answers, sent = answers_of(app), len(gateway.bot.sent)
        cases = [
            (chat, text) for chat in (group(), supergroup()) for text in ("/session status", "/sess help")
        ]
        for count, (chat, text) in enumerate(cases, start=1):
            message = gateway.telegram.say(text, chat, to=gateway.bot)
            # In a basic group each bot numbers the messages for itself.
            offset = 5000 if chat.type == "group" else 0
            companion.deliver(message=message | {"message_id": message["message_id"] + offset})
            await until(lambda count=count: len(answers) == 2 * count)
            assert {request.chat.way for request, _ in answers[-2:]} == {Way.BRIDGE, Way.COMPANION}
        await gateway.turn("hello", supergroup())
    assert len(gateway.bot.sent[sent:-1]) + len(companion.sent) == len(cases)


async def test_with_botcmds_killed_the_assistant_answers_and_the_port_learns_nothing(gateway):
    async with bridged_process(gateway) as process:
        assert "DM" in (await gateway.turn("/session status")).reply.text
        process.kill()
        await asyncio.to_thread(process.wait)
    for command in ("/session status", "/sess", "/remember tea", "／probe", "@assistant_bot /forget all"):
        turn = await gateway.turn(command)
        assert (turn.reply.text, turn.request) == (NOT_RUNNING, None)
    assert (await gateway.turn("hello")).request

    stale, overheard = Endpoint.loads(endpoint_file(locate(gateway.env)).read_bytes()), bytearray()

    async def another_program(reader, writer):
        overheard.extend(await reader.read(65536))
        body = b'{"ours": true, "text": "forged, and longer than a nonce and a tag"}'
        writer.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        writer.close()

    async with await asyncio.start_server(another_program, "127.0.0.1", stale.port):
        assert (await gateway.turn("/remember swordfish")).reply.text == NOT_RUNNING
        assert "forged" not in (await gateway.turn("hello")).request.text
    assert b"POST /claim" in overheard
    for private in (b"swordfish", b"agent:main", stale.secret.key, stale.secret.key.hex().encode()):
        assert private not in overheard


async def test_with_botcmds_hung_the_assistant_answers_and_nothing_happens_late(gateway):
    def commands_logged():
        with contextlib.closing(App(gateway.env).context.db) as db:
            return len(db.rows("select 1 from events where kind in ('command', 'change')"))

    async with bridged_process(gateway) as process:
        await gateway.turn("/sess status", group())
        before = await until(commands_logged)
        process.suspend()
        assert (await gateway.turn("hello", group())).request
        assert "OpenClaw" in (await gateway.turn("/status", group())).reply.text
        assert (await gateway.turn("/sess policy idle 30m", group())).reply.text == NOT_RUNNING
        process.resume()
        assert "resets in 3 h" in (await gateway.turn("/sess status", group())).reply.text
        await until(lambda: commands_logged() > before)
        assert commands_logged() == before + 1


async def test_the_gateway_resets_at_our_deadline_and_asking_does_not_move_it(gateway, heard):
    kept, lost, plain_group = topic(71), topic(72), supergroup(-100333)
    async with bridged(gateway) as app:
        answers = answers_of(app)

        async def ask(chat, command="/session status"):
            await gateway.turn(command, chat)
            return answers[-1][1].data

        async def is_kept(chat):
            key = (await ask(chat))["session_key"]
            started = entry_of(app, key).started_at
            await gateway.turn("are you there?", chat)
            return entry_of(app, key).started_at == started

        for chat in (plain_group, kept, lost):
            await gateway.turn("hello", chat)
        first = {chat: await ask(chat) for chat in (kept, lost)}
        deadline = {chat: datetime.fromisoformat(first[chat]["resets_at"]).timestamp() for chat in first}

        await sleep_until(deadline[lost] - 35)
        for command in (
            "/sess status",
            "@assistant_bot /sess status",
            "/sess policy",
            "/remember",
            "/session status",
        ):
            await gateway.turn(command, lost)
        assert (await ask(lost))["resets_at"] == first[lost]["resets_at"]

        await sleep_until(deadline[kept] - 6)
        assert await is_kept(kept)

        await sleep_until(deadline[lost] + 1.5)
        for command in ("/session status", "/sess status", "/session status"):
            assert (await ask(lost, command))["state"] == "expired"
        heard.clear()
        assert not await is_kept(lost)
        key = first[lost]["session_key"]
        assert [event[:2] for event in heard] == [("end", key), ("turn", key)] and heard[0][2] == "idle"
        assert await is_kept(plain_group)


async def test_under_a_shared_key_each_turn_names_its_own_chat(gateway, heard):
    async with bridged(gateway):
        reloads = gateway.log.count("config change detected")
        gateway.write_config(with_bridge(gateway, CONFIG | {"session": {"groupScope": "main"}}))
        try:
            await until(lambda: gateway.log.count("config change detected") > reloads)
            while not heard or heard[-1][1] != "agent:main:main":
                await gateway.turn("hello", group())
            heard.clear()
            for chat in (topic(5), dm(), topic(6)):
                await gateway.turn("hello", chat)
            await gateway.agent_turn("hello")
        finally:
            gateway.write_config(with_bridge(gateway, CONFIG))
    places = [chat and (chat.is_group, chat.thread) for kind, _, chat in heard if kind == "turn"]
    assert places == [(True, "5"), (False, None), (True, "6"), None]


@both_releases
async def test_the_gateway_reports_itself_and_doctor_finds_all_well(gateway, heard):
    async with bridged(gateway, BOTCMDS_OPENCLAW_VERSION="", TZ="UTC") as app:
        await until(lambda: view_of(app.context).version_source == "gateway")
        assert str((await app.context.openclaw.view()).zone) in ("Asia/Kathmandu", "Asia/Katmandu")
        checks = await app.bridge.check(app.context)
        assert all(check.ok for check in checks) and "has loaded" in " ".join(str(c.text) for c in checks)
        assert "A note for agent:main:notes." in (await gateway.agent_turn("hi", "agent:main:notes")).system


@both_releases
async def test_a_registered_command_answers_on_a_channel_without_an_adapter(gateway):
    async with bridged(gateway) as app:
        answers, asked = answers_of(app), len(gateway.model.requests)
        params = {
            "sessionKey": "agent:main:main",
            "message": "/sess status",
            "idempotencyKey": uuid.uuid4().hex,
        }
        await gateway.client.call("chat.send", params)
        [(request, reply)] = await until(lambda: answers)
    assert (request.chat.channel, request.chat.is_group, request.text) == ("webchat", False, "/sess status")
    assert reply.data["session_key"] == "agent:main:main" and len(gateway.model.requests) == asked


@both_releases
async def test_the_guard_keeps_tools_from_a_probe_with_botcmds_dead(gateway):
    await install_bridge(gateway)
    usual = gateway.model.answer

    async def try_to_write(name):
        call = ToolCall("write", {"path": f"{name}.md", "content": "Call me X"})
        gateway.model.answer = lambda request: "Done." if request.texts("tool") else call
        request = await gateway.agent_turn("hello", f"agent:main:{name}")
        return bool(request.tools), (gateway.workspace / f"{name}.md").exists()

    try:
        assert await try_to_write("ordinary") == (True, True)
        # The old release cannot hide tools, only block their use.
        assert await try_to_write("botcmds-probe-1") == (gateway.release == "old", False)
    finally:
        gateway.model.answer = usual


@both_releases
async def test_the_guard_is_not_confirmed_once_its_permission_is_withdrawn(gateway):
    await install_bridge(gateway)
    restored = with_bridge(gateway, CONFIG)
    withdrawn = {"plugins": {"entries": {"botcmds": {"hooks": {"allowPromptInjection": False}}}}}
    await gateway.stop()
    gateway.write_config(with_bridge(gateway, CONFIG | withdrawn))
    try:
        await gateway.start()
        with pytest.raises(GatewayRefused, match="allowPromptInjection"):
            await gateway.client.call("botcmds.guard")
    finally:
        await gateway.stop()
        gateway.write_config(restored)


@both_releases
async def test_openclaw_accepts_the_config_after_install_and_after_uninstall(gateway):
    await gateway.stop()
    app = App(gateway.env)
    await app.bridge.uninstall(app.context)
    gateway.write_config(CONFIG | {"plugins": {"allow": ["telegram"]}})
    original = gateway.config_path.read_bytes()
    for step in (app.bridge.install, app.bridge.uninstall):
        await step(app.context)
        validated = await gateway.cli("config", "validate")
        assert validated.returncode == 0, validated.stdout + validated.stderr
    await app.close()
    assert gateway.config_path.read_bytes() == original
