"""Failures that a real gateway will not produce on demand."""

import asyncio
import os
import stat

import pytest
from aiohttp import web

from botcmds.openclaw.rpc.client import GatewayClient
from botcmds.openclaw.rpc.protocol import Endpoint, GatewayDown, GatewayError, GatewayRefused
from tests.support.loopback import LoopbackServer

TOKEN = "secret-token"


class Misbehaving(LoopbackServer):
    """Does to each call what its method's name says."""

    def __init__(self):
        self.devices = []
        self.methods = []
        self.is_starting = False

    def routes(self):
        return [web.get("/", self.serve)]

    async def serve(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        challenge = {"nonce": "n", "ts": 1}
        await socket.send_json({"type": "event", "event": "connect.challenge", "payload": challenge})
        async for message in socket:
            call = message.json()
            self.methods.append(call["method"])
            answer = {"type": "res", "id": call["id"], "ok": True}
            match call["method"]:
                case "connect" if self.is_starting:
                    error = {"code": "UNAVAILABLE", "details": {"reason": "startup-sidecars"}}
                    await socket.send_json(answer | {"ok": False, "error": error})
                case "connect":
                    self.devices.append(call["params"]["device"]["id"])
                    await socket.send_json(answer | {"payload": {"server": {"version": "1"}}})
                case "echo":
                    await socket.send_json(answer | {"payload": call["params"]})
                case "leak":
                    error = {"code": "NO", "message": f"bad {TOKEN}"}
                    await socket.send_json(answer | {"ok": False, "error": error})
                case "drop":
                    request.transport.abort()
                case "garble":
                    await socket.send_str("<html>")
        return socket


@pytest.fixture
async def server():
    async with Misbehaving() as server:
        yield server


@pytest.fixture
def key_file(tmp_path):
    return tmp_path / "新 folder" / "device.pem"


@pytest.fixture
async def client(server, key_file):
    client = GatewayClient(lambda: asyncio.sleep(0, Endpoint(server.url, TOKEN)), key_file)
    yield client
    await client.close()


async def test_overlapping_calls_share_one_connection(client, server):
    questions = [{"number": number} for number in range(20)]
    assert await asyncio.gather(*(client.call("echo", question) for question in questions)) == questions
    assert len(server.devices) == 1


@pytest.mark.parametrize("accident", ["drop", "garble"])
async def test_a_broken_connection_fails_every_waiting_call_and_is_replaced(client, server, accident):
    outcomes = await asyncio.gather(client.call("ignore"), client.call(accident), return_exceptions=True)
    assert [str(outcome) for outcome in outcomes] == ["The gateway closed the connection"] * 2
    assert await client.call("echo", {"a": 1}) == {"a": 1}
    assert server.methods == ["connect", "ignore", accident, "connect", "echo"]
    assert server.devices[0] == server.devices[1]


async def test_a_starting_gateway_is_down_and_has_refused_nothing(client, server):
    server.is_starting = True
    with pytest.raises(GatewayDown, match="still starting"):
        await client.version()
    server.is_starting = False
    assert await client.version() == "1"


async def test_closing_fails_a_waiting_call(client):
    await client.version()
    outcome, _ = await asyncio.gather(client.call("ignore"), client.close(), return_exceptions=True)
    assert isinstance(outcome, GatewayDown)


async def test_a_timeout_keeps_the_connection(client, server):
    await client.version()
    with pytest.raises(GatewayDown, match="did not answer in time"):
        await client.call("ignore", timeout=0.01)
    await client.call("echo")
    assert len(server.devices) == 1


async def test_credentials_stay_out_of_errors_and_repr(client):
    with pytest.raises(GatewayRefused) as refusal:
        await client.call("leak")
    assert (refusal.value.code, refusal.value.message) == ("NO", "bad ***")
    assert "secret" not in repr(refusal.value) + repr(Endpoint("ws://127.0.0.1", TOKEN, "secret-password"))


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
async def test_the_device_key_is_owner_only(client, key_file):
    await client.version()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600


async def test_a_damaged_device_key_is_named_and_kept(client, key_file):
    key_file.parent.mkdir()
    key_file.write_bytes(b"half a key")
    with pytest.raises(GatewayError, match=r"device\.pem is damaged"):
        await client.version()
    assert key_file.read_bytes() == b"half a key"
