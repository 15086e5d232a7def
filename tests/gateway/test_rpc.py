"""The RPC client against real gateways."""

import asyncio
import contextlib
import uuid
from dataclasses import replace

import pytest

from botcmds.openclaw.rpc.client import GatewayClient
from botcmds.openclaw.rpc.protocol import GatewayDown, GatewayRefused
from tests.support.gateway import PATIENCE
from tests.support.telegram import dm, general, group, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
both_releases = pytest.mark.releases("new", "old")


@pytest.fixture
def connect(gateway, tmp_path):
    """Makes a client that the gateway has never seen, with any part of its endpoint changed."""

    @contextlib.asynccontextmanager
    async def make(**changes):
        client = GatewayClient(
            lambda: asyncio.sleep(0, replace(gateway.endpoint(), **changes)), tmp_path / "device.pem"
        )
        try:
            yield client
        finally:
            await client.close()

    return make


def run(message, session_key):
    return {"message": message, "sessionKey": session_key, "idempotencyKey": uuid.uuid4().hex}


async def session_keys(client):
    listing = await client.call("sessions.list", timeout=PATIENCE)
    return {session["key"] for session in listing["sessions"]}


@both_releases
async def test_version(gateway, connect):
    async with connect() as client:
        assert await client.version(PATIENCE) == gateway.version


@both_releases
async def test_overlapping_runs_each_get_their_own_reply(gateway, connect, monkeypatch):
    fast_one_is_back = asyncio.Event()

    async def answer(request):
        if "tortoise" in request.prompt:
            await fast_one_is_back.wait()
            return "slow 慢"
        return "fast 快"

    monkeypatch.setattr(gateway.model, "answer", answer)
    async with connect() as client:
        slow = asyncio.create_task(
            client.call("agent", run("tortoise", "agent:main:a"), PATIENCE, final=True)
        )
        fast = await client.call("agent", run("hare", "agent:main:b"), PATIENCE, final=True)
        assert not slow.done()
        fast_one_is_back.set()
        assert fast["result"]["payloads"][0]["text"] == "fast 快"
        assert (await slow)["result"]["payloads"][0]["text"] == "slow 慢"


@both_releases
async def test_reset_clears_the_context(gateway, connect):
    key = "agent:main:reset"
    await gateway.agent_turn("the word is quince", key)
    assert "quince" in (await gateway.agent_turn("which word?", key)).text
    async with connect() as client:
        await client.call("sessions.reset", {"key": key}, PATIENCE)
    assert "quince" not in (await gateway.agent_turn("which word?", key)).text


@both_releases
async def test_a_refused_call_leaves_the_connection_usable(gateway, connect):
    async with connect() as client:
        with pytest.raises(GatewayRefused, match="key") as refusal:
            await client.call("sessions.reset", {}, PATIENCE)
        assert refusal.value.code == "INVALID_REQUEST"
        assert await client.version() == gateway.version


@both_releases
async def test_wrong_token(connect):
    async with connect(token="not-the-token") as client:
        with pytest.raises(GatewayRefused) as refusal:
            await client.version(PATIENCE)
    assert refusal.value.code == "AUTH_TOKEN_MISMATCH"
    assert "not-the-token" not in str(refusal.value)


@pytest.mark.parametrize(
    ("chat", "key"),
    [
        (dm(), "agent:main:main"),
        (group(-456), "agent:main:telegram:group:-456"),
        (topic(42, -100777), "agent:main:telegram:group:-100777:topic:42"),
        (general(-100777), "agent:main:telegram:group:-100777:topic:1"),
    ],
    ids=["dm", "group", "topic", "general"],
)
async def test_telegram_turn(gateway, chat, key, monkeypatch):
    monkeypatch.setattr(gateway.model, "answer", lambda request: "你好")
    turn = await gateway.turn("good morning", chat)
    assert "good morning" in turn.request.prompt
    assert turn.reply.text == "你好"
    assert key in await session_keys(gateway.client)


@both_releases
async def test_restart_underneath_into_password_and_tls(gateway, connect):
    async with connect() as client:
        await gateway.agent_turn("hello", "agent:main:survivor")
        assert "agent:main:survivor" in await session_keys(client)
        await gateway.stop()
        with pytest.raises(GatewayDown):
            await session_keys(client)
        auth = {"mode": "password", "token": None, "password": "open 芝麻"}
        gateway.write_config({"gateway": {"auth": auth, "tls": {"enabled": True}}})
        await gateway.start()
        assert "agent:main:survivor" in await session_keys(client)
    async with connect(certificate=None) as client:
        with pytest.raises(GatewayDown, match="certificate"):
            await client.version(PATIENCE)
    async with connect(password="wrong") as client:
        with pytest.raises(GatewayRefused) as refusal:
            await client.version(PATIENCE)
    assert refusal.value.code == "AUTH_PASSWORD_MISMATCH"


@both_releases
async def test_the_test_config_is_one_that_openclaw_accepts(gateway):
    result = await gateway.cli("config", "validate")
    assert result.returncode == 0, result.stdout + result.stderr
