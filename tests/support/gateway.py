"""A real OpenClaw gateway, offline in a scratch home, wired to the loopback Telegram and model.

async with RealGateway("new", config={"session": {"dmScope": "per-peer"}}) as gateway:
    turn = await gateway.turn("hello", topic(42))
    assert "hello" in turn.request.prompt
"""

import asyncio
import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil

from botcmds.openclaw.rpc.client import GatewayClient
from botcmds.openclaw.rpc.protocol import Endpoint, GatewayError
from tests.support.loopback import free_port
from tests.support.model import ModelRequest, ModelServer
from tests.support.telegram import USER, TelegramServer, dm
from tests.support.telegram_types import Call

VERSIONS = {"new": "2026.9.6", "old": "2026.3.13"}
PLUGIN_VERSIONS = {"discord": "2026.9.6", "feishu": "2026.9.5"}
PATIENCE = 300  # seconds, for a busy machine
OFFLINE = (
    *("OPENCLAW_DISABLE_BONJOUR", "OPENCLAW_NO_AUTO_UPDATE", "OPENCLAW_OFFLINE"),
    *("OPENCLAW_NO_RESPAWN", "DO_NOT_TRACK"),
)
NPM_SETTINGS = ("NPM_CONFIG_", "NODE_EXTRA_CA_CERTS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class NotInstalled(Exception):
    """Node or the wanted release is missing."""


def installation():
    folder = os.environ.get("BOTCMDS_TEST_OPENCLAW")
    if not folder:
        raise NotInstalled("set BOTCMDS_TEST_OPENCLAW to a folder filled by .ci/install-openclaw")
    return Path(folder).resolve()


def search_path():
    return os.pathsep.join([str(installation() / "node" / "bin"), os.environ.get("PATH", "")])


def launcher(release):
    """The command line that stands for `openclaw`."""
    script = installation() / release / "node_modules" / "openclaw" / "openclaw.mjs"
    if not script.is_file():
        raise NotInstalled(f"OpenClaw {VERSIONS[release]} is missing: there is no {script}")
    node = shutil.which("node", path=search_path())
    if not node:
        raise NotInstalled("Node is neither in node/bin of BOTCMDS_TEST_OPENCLAW nor on PATH")
    return [node, str(script)]


def merged(base, changes):
    """Merge objects at every depth; None removes a key."""
    result = dict(base)
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        elif isinstance(value, dict):
            result[name] = merged(result[name] if isinstance(result.get(name), dict) else {}, value)
        else:
            result[name] = value
    return result


@dataclass(frozen=True)
class Turn:
    reply: Call
    request: ModelRequest | None  # None when a command answered without the model


class RealGateway:
    """`USER` is the owner and the one allowed DM sender; anyone may talk in any group, without a mention.

    The old release cannot be pointed at a loopback Telegram, so it has none: use `agent_turn`.
    With `start=False` the files and servers are ready and the gateway waits for `start()`.
    """

    def __init__(self, release="new", *, config=None, env=None, start=True):
        self.release, self.version = release, VERSIONS[release]
        self.launcher = launcher(release)
        self.token, self.port = uuid.uuid4().hex, free_port()
        self.telegram, self.model = TelegramServer(), ModelServer()
        self.bot = self.telegram.add_bot("assistant_bot")
        self.extra_env = dict(env or {})
        self.process = None
        self._changes, self._autostart, self._meta = config or {}, start, {}

    async def __aenter__(self):
        async with contextlib.AsyncExitStack() as stack:
            scratch = tempfile.TemporaryDirectory(prefix="botcmds-gateway-", ignore_cleanup_errors=True)
            self.home = Path(stack.enter_context(scratch)).resolve()
            self.state_dir = self.home / ".openclaw"
            self.config_path = self.state_dir / "openclaw.json"
            self.workspace = self.state_dir / "workspace"
            self.workspace.mkdir(parents=True)
            await stack.enter_async_context(self.telegram)
            await stack.enter_async_context(self.model)
            self.write_config(self._changes)
            self.client = GatewayClient(
                lambda: asyncio.sleep(0, self.endpoint()), self.home / "test-device.pem"
            )
            stack.push_async_callback(self.stop)
            if self._autostart:
                await self.start()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exc_info):
        await self._stack.aclose()

    @property
    def env(self):
        """The whole environment for OpenClaw, or for a botcmds that should find it."""
        return {
            **{name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "TMPDIR") if name in os.environ},
            **dict.fromkeys(OFFLINE, "1"),
            "PATH": search_path(),
            "HOME": str(self.home),
            "USERPROFILE": str(self.home),
            "OPENCLAW_STATE_DIR": str(self.state_dir),
            "OPENCLAW_CONFIG_PATH": str(self.config_path),
            "BOTCMDS_HOME": str(self.home / "botcmds"),
            "BOTCMDS_OPENCLAW_VERSION": self.version,
            "BOTCMDS_TELEGRAM_API_ROOT": self.telegram.url,
            **self.extra_env,
        }

    @property
    def log(self):
        return (self.home / "gateway.out").read_text(encoding="utf-8", errors="replace")

    def endpoint(self):
        settings = self.config["gateway"]
        secure = settings.get("tls", {}).get("enabled")
        return Endpoint(
            f"{'wss' if secure else 'ws'}://127.0.0.1:{self.port}",
            settings["auth"].get("token"),
            settings["auth"].get("password"),
            self.state_dir / "gateway" / "tls" / "gateway-cert.pem" if secure else None,
        )

    def base_config(self):
        model = {"id": "model", "name": "Loopback", "contextWindow": 200_000, "maxTokens": 4096}
        provider = {"baseUrl": f"{self.model.url}/v1", "apiKey": "unused", "api": "openai-completions"}
        config = {
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": self.port,
                "auth": {"mode": "token", "token": self.token},
                "controlUi": {"enabled": False},
            },
            "update": {"checkOnStart": False},
            "browser": {"enabled": False},
            "logging": {"file": str(self.home / "openclaw.log")},
            "models": {"providers": {"loopback": provider | {"models": [model]}}},
            "agents": {
                "defaults": {
                    "model": {"primary": "loopback/model"},
                    "skipBootstrap": True,
                    "heartbeat": {"every": "0m"},
                }
            },
        }
        if self.release == "old":
            return config
        telegram = {
            "enabled": True,
            "botToken": self.bot.token,
            "apiRoot": self.telegram.url,
            "dmPolicy": "allowlist",
            "allowFrom": [str(USER.id)],
            "groupPolicy": "open",
            "groups": {"*": {"requireMention": False}},
            "streaming": {"mode": "off"},
        }
        config["commands"] = {"ownerAllowFrom": [f"telegram:{USER.id}"]}
        return merged(
            config, {"models": {"catalogRefresh": {"enabled": False}}, "channels": {"telegram": telegram}}
        )

    def write_config(self, changes):
        """Replace the config file with the base config plus `changes`."""
        # Once OpenClaw has written `meta`, it takes a file without it for damage and restores its backup.
        self._save(merged(self.base_config() | self._meta, changes))

    def _save(self, config):
        self.config = config
        draft = self.config_path.with_suffix(".draft")
        draft.write_text(json.dumps(self.config, indent=2), encoding="utf-8")
        draft.replace(self.config_path)

    async def start(self):
        """Returns once the gateway answers RPC and, if it has Telegram, listens there."""
        calls_before = len(self.bot.calls)
        with (self.home / "gateway.out").open("ab") as output:
            self.process = self._spawn("gateway", "run", stdout=output, stderr=output)
        try:
            async with asyncio.timeout(PATIENCE):
                while not await self._answers():
                    if self.process.poll() is not None:
                        raise RuntimeError(f"OpenClaw exited while starting:\n{self.log[-4000:]}")
                    await asyncio.sleep(0.25)
                telegram = self.config.get("channels", {}).get("telegram", {})
                if telegram.get("enabled") and telegram.get("botToken") == self.bot.token:
                    await self.bot.called("getUpdates", since=calls_before, timeout=None)
        except TimeoutError:
            raise RuntimeError(f"OpenClaw did not become ready:\n{self.log[-4000:]}") from None

    async def stop(self):
        await self.client.close()
        if self.process:
            await asyncio.to_thread(end_with_children, self.process)
            self.process = None

    async def restart(self):
        await self.stop()
        await self.start()

    async def install_plugin(self, name, package=None):
        """Install the official "discord" or "feishu" plugin from npm, or `package` for it, before `start()`.

        Neither runs from `plugins.load.paths`: OpenClaw trusts only a copy that it installed.
        """
        # Given a channel without its plugin, OpenClaw would first try to fetch that from ClawHub.
        channels = self.config.get("channels", {})
        self._save(merged(self.config, {"channels": {name: None}}))
        npm = {
            "npm_config_userconfig": str(Path.home() / ".npmrc"),
            "npm_config_cache": str(Path.home() / ".npm"),
            "npm_config_prefer_offline": "true",
            **{key: value for key, value in os.environ.items() if key.upper().startswith(NPM_SETTINGS)},
        }
        spec = package or f"npm:@openclaw/{name}@{PLUGIN_VERSIONS[name]}"
        result = await self.cli("plugins", "install", spec, "--pin", env=npm)
        if result.returncode:
            raise RuntimeError(f"Could not install {spec}:\n{result.stdout}{result.stderr}")
        written = json.loads(self.config_path.read_bytes())
        self._meta = {"meta": written["meta"]}
        self._save(merged(written, {"channels": channels}))

    async def cli(self, *arguments, env=None):
        """Run `openclaw ARGUMENTS` in this home and return the `CompletedProcess`."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        process = self._spawn(*arguments, env=env, **pipes)
        try:
            stdout, stderr = await asyncio.to_thread(process.communicate, timeout=PATIENCE)
        finally:
            await asyncio.to_thread(end_with_children, process)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    async def turn(self, text, chat=None, *, user=USER, timeout=PATIENCE, expect="", **fields):
        """Say `text` on Telegram and wait for the next message in that chat that matches `expect`."""
        chat = chat or dm(user)
        sent, asked = len(self.bot.sent), len(self.model.requests)
        self.telegram.say(text, chat, user=user, to=self.bot, **fields)
        try:
            reply = await self.bot.sent.wait_for(
                lambda call: call.went_to(chat) and re.search(expect, call.text), since=sent, timeout=timeout
            )
        except TimeoutError:
            raise TimeoutError(f"No reply to {text!r}:\n{self.log[-4000:]}") from None
        return Turn(reply, self._request_for(text, asked))

    async def agent_turn(self, text, session_key="agent:main:main", **params):
        """Run a turn over RPC, on either release, and return the model request that it caused."""
        asked = len(self.model.requests)
        params |= {"message": text, "sessionKey": session_key, "idempotencyKey": uuid.uuid4().hex}
        await self.client.call("agent", params, timeout=PATIENCE, final=True)
        return self._request_for(text, asked)

    def _request_for(self, text, since):
        requests = self.model.requests[since:]
        return next((request for request in requests if text in request.prompt), next(iter(requests), None))

    async def _answers(self):
        try:
            await self.client.call("sessions.list", {"limit": 1}, timeout=PATIENCE)
        except GatewayError:
            return False
        return True

    def _spawn(self, *arguments, env=None, **streams):
        command, env = [*self.launcher, *arguments], self.env | (env or {})
        return psutil.Popen(command, env=env, cwd=self.home, stdin=subprocess.DEVNULL, **streams)


def end_with_children(process):
    if process.poll() is not None:
        return
    family = [process]
    with contextlib.suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        family += process.children(recursive=True)
        process.terminate()
        process.wait(30)
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
