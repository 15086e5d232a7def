"""A real `botcmds run` with 10,000 timeouts armed: what it costs idle, and how late it asks for a reset."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from botcmds.base.chat import Chat
from botcmds.base.durations import MINUTE, SECOND
from botcmds.base.times import now_ms
from botcmds.sessions.timeouts import set_timeout
from tests.benchmarks.rig import megabytes, share_of_a_core
from tests.support.home import Home
from tests.support.resetting import ResettingGateway

ARMED = 10_000
DUE = 50
IDLE_SECONDS = 20


def talk(home, moments):
    entries = {
        f"agent:main:telegram:group:-{number}": {"sessionId": "s", "updatedAt": at, "lastInteractionAt": at}
        for number, at in moments.items()
    }
    home.store(entries)
    return dict(zip(entries, moments.values(), strict=True))


async def measure():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Home(Path(folder))
        with home.context.db.transaction():
            for number in range(ARMED + 1):
                set_timeout(home.context.db, Chat("telegram", f"-{number}", True), 60, "admin", 0)
        await home.restart()
        # The overdue one shows when the watcher is at work.
        talk(home, dict.fromkeys(range(ARMED), now_ms()) | {ARMED: now_ms() - 61 * MINUTE})
        async with ResettingGateway(home) as gateway:
            command = [sys.executable, "-m", "botcmds", "run"]
            with psutil.Popen(command, env=home.process_env(), stderr=subprocess.DEVNULL) as process:
                try:
                    await gateway.resets.wait_for()
                    await asyncio.sleep(5)
                    return await _idle_cost(process) | await _lateness(home, gateway)
                finally:
                    process.kill()


async def _idle_cost(process):
    share = await share_of_a_core(process, asyncio.sleep(IDLE_SECONDS))
    return {"idle, % of a core": share, "resident, MB": megabytes(process)}


async def _lateness(home, gateway):
    first = now_ms() + 10 * SECOND - 60 * MINUTE
    spoke_at = talk(home, {number: first + number * 137 for number in range(DUE)})
    await gateway.resets.wait_for(since=DUE, timeout=120)
    late = [at - spoke_at[key] - 60 * MINUTE for key, at in gateway.resets[1:]]
    assert min(late) >= 0
    return {"median lateness, ms": statistics.median(late), "worst lateness, ms": max(late)}
