"""A throwaway OpenClaw home, and a botcmds beside it."""

import asyncio
import contextlib
import json
import os
import sqlite3
import subprocess
import sys
from datetime import datetime

from botcmds.app import App
from botcmds.base.chat import Chat, Request, Role, Sender
from botcmds.base.times import now_ms
from botcmds.openclaw.releases import parse_version, traits_for
from tests.support.stores import write_sessions

NEW, OLD = "2026.9.6", "2026.7.1"
OWNER = "111"
DM = Chat("telegram", OWNER, False)
GROUP = Chat("telegram", "-100123", True)
TOPIC = Chat("telegram", "-100123", True, "42")
MAIN_KEY = "agent:main:main"
GROUP_KEY = "agent:main:telegram:group:-100123"
TOPIC_KEY = f"{GROUP_KEY}:topic:42"


def ms(iso):
    """`2027-01-05T09:00` in Shanghai, where the home's gateway runs, unless it has an offset."""
    when = datetime.fromisoformat(iso)
    return round((when if when.tzinfo else datetime.fromisoformat(f"{iso}+08:00")).timestamp() * 1000)


def view_of(context):
    """For helpers that cannot await. It parses the config on the spot, which the product never does."""
    openclaw = context.openclaw
    return openclaw._view_of(openclaw._current_config() or openclaw._load())


class Home:
    """Change `env` before the first use of `app`, or call `restart` after."""

    def __init__(self, root):
        self.root = root / "家 目录"
        self.state = self.root / ".openclaw"
        self.config_path = self.state / "openclaw.json"
        self.workspace = self.state / "workspace"
        self.workspace.mkdir(parents=True)
        self.env = {
            "HOME": str(self.root),
            "OPENCLAW_STATE_DIR": str(self.state),
            "BOTCMDS_HOME": str(self.root / "botcmds"),
            "BOTCMDS_OPENCLAW_VERSION": NEW,
            "BOTCMDS_TIMEZONE": "Asia/Shanghai",
            # Never the default port, where the developer's own gateway may listen.
            "BOTCMDS_GATEWAY_URL": "ws://127.0.0.1:0",
        }
        self.clock = now_ms
        self._app = None
        self.configure()

    @property
    def app(self):
        self._app = self._app or App(self.env, clock=lambda: self.clock())
        return self._app

    @property
    def context(self):
        return self.app.context

    async def restart(self):
        if self._app:
            await self._app.close()
        self._app = None

    def release(self, version):
        assert self._app is None
        self.env["BOTCMDS_OPENCLAW_VERSION"] = version

    def configure(self, **config):
        self.config_path.write_text(json.dumps(config, indent=2), encoding="utf-8")

    def store(self, entries, agent="main", sqlite=None):
        """Write entries by key, in the store of the home's release."""
        if sqlite is None:
            sqlite = traits_for(parse_version(self.env["BOTCMDS_OPENCLAW_VERSION"])).sqlite_store
        return write_sessions(self.state, agent, entries, sqlite=sqlite)

    def talked(self, key=MAIN_KEY, *, last, started=None, **fields):
        last, started = (ms(when) if isinstance(when, str) else when for when in (last, started or last))
        entry = {"sessionId": "s1", "updatedAt": last, "sessionStartedAt": started, "lastInteractionAt": last}
        return self.store({key: entry | fields}, agent=key.split(":")[1])

    async def say(self, text, chat=DM, *, user=OWNER, role=Role.OWNER, at=None, lang=None, **fields):
        """With `role=None` the real access check runs."""
        at = ms(at) if isinstance(at, str) else at
        sender = user if isinstance(user, Sender) else Sender(user)
        return await self.app.answer(Request(text, chat, sender, locale=lang, role=role, at=at, **fields))

    def process_env(self):
        return {name: os.environ[name] for name in ("SYSTEMROOT", "TMPDIR") if name in os.environ} | self.env

    def cli(self, *arguments, **options):
        command = [sys.executable, "-m", "botcmds", *arguments]
        options = {"env": self.process_env(), "cwd": self.root, "timeout": 100, **options}
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)

    def events(self):
        self.app.context.events.flush()
        with contextlib.closing(sqlite3.connect(self.app.context.db.path)) as connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute("select * from events order by id")]


@contextlib.asynccontextmanager
async def serving(app):
    """`botcmds run`, in this process."""
    task = asyncio.create_task(app.run())
    try:
        await until(lambda: app.context.scheduler.is_running or task.done())
        yield task
    finally:
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task


async def until(condition, timeout=60):
    async with asyncio.timeout(timeout):
        while not (result := condition()):
            await asyncio.sleep(0.02)
    return result
