"""`kill -9` and a full disk during writes. Pins have their own, in tests/features/pins."""

import asyncio
import random
import subprocess
import sys
from pathlib import Path

import json5
import pytest

from tests.support.home import GROUP

CONFIG = b"{\n  // keep me\n  session: { reset: { mode: 'idle', idleMinutes: 100000 } },\n}\n"
WRITER = """
import asyncio, os, sys
from botcmds.app import App
from botcmds.base.chat import Request, Role, Sender
from tests.support.home import GROUP

async def main(line, first):
    app = App(os.environ)
    async def say(text):
        return await app.answer(Request(text, GROUP, Sender("111"), role=Role.OWNER))
    for minutes in range(first, first + 900):
        reply = await say(line.format(minutes))
        if "confirm" in reply.data:
            reply = await say(reply.data["confirm"])
        assert reply.ok, str(reply)
        print(minutes, flush=True)

asyncio.run(main(sys.argv[1], int(sys.argv[2])))
"""


def stored_timeout(home):
    return home.context.db.row("select minutes from timeouts")[0]


def stored_warning(home):
    return home.context.db.row("select warn_before from notify_settings")[0] // 60_000


def stored_rule(home):
    text = home.config_path.read_text(encoding="utf-8")
    assert "// keep me" in text
    return json5.loads(text)["session"]["reset"]["idleMinutes"]


@pytest.mark.parametrize(
    ("line", "stored"),
    [
        ("/session policy idle {}m", stored_timeout),
        ("/session notify before {}m", stored_warning),
        ("/session policy set all idle {}m", stored_rule),
    ],
)
async def test_a_kill_loses_nothing_acknowledged(home, line, stored):
    home.config_path.write_bytes(CONFIG)
    chance, last, changes = random.Random(1), 1, 0
    for _ in range(4):
        command = [sys.executable, "-c", WRITER, line, str(last + 2)]
        options = {"env": home.process_env(), "cwd": Path(__file__).parents[2], "stdout": subprocess.PIPE}
        writer = await asyncio.create_subprocess_exec(*command, **options)
        acknowledged = [await writer.stdout.readline()]
        await asyncio.sleep(chance.uniform(0, 0.05))
        writer.kill()
        acknowledged += (await writer.communicate())[0].split()
        last = int(acknowledged[-1])
        assert stored(home) in (last, last + 1)
        assert home.context.db.row("pragma integrity_check")[0] == "ok"
        changes += len(acknowledged)
        assert sum(event["kind"] == "change" for event in home.events()) >= changes
    assert (await home.say(line.format(2), GROUP)).ok


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_config_edit_that_the_disk_refuses_changes_nothing(home):
    import resource

    home.configure(padding=["x" * 100] * 2500)
    before = home.config_path.read_bytes()
    code = home.cli("say", "/session policy set all idle 1h").stdout.split()[-1]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))

    done = home.cli("say", f"/session confirm {code}", preexec_fn=limit)
    assert (done.returncode, "it is unchanged" in done.stdout) == (1, True)
    assert home.config_path.read_bytes() == before
    assert sorted(path.name for path in home.state.iterdir()) == ["openclaw.json", "workspace"]
