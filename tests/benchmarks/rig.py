"""What the benchmarks share: processes, timing in turns, and homes of a given size."""

import asyncio
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from botcmds.base.durations import DAY, MINUTE
from botcmds.base.times import now_ms
from tests.support.gateway import end_with_children
from tests.support.home import Home

ROOT = Path(__file__).parents[2]
UNLIMITED = {"BOTCMDS_COMMANDS_PER_MINUTE": "1000000"}
SESSION = {"reset": {"mode": "idle", "idleMinutes": 10080}, "resetByType": {"thread": {"mode": "daily"}}}


@contextlib.asynccontextmanager
async def process(module, *arguments, env):
    command = [sys.executable, "-m", module, *arguments]
    started = psutil.Popen(command, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield started
    finally:
        await asyncio.to_thread(end_with_children, started)


@contextlib.asynccontextmanager
async def scratch_home():
    with tempfile.TemporaryDirectory(prefix="botcmds-benchmark-") as folder:
        home = Home(Path(folder))
        home.env |= UNLIMITED
        try:
            yield home
        finally:
            await home.restart()


async def samples(contenders, rounds, *, warm_up=3, pause=0.02):
    """Milliseconds for each, taken in turns so that a change in the machine's load hits all alike."""
    taken = {name: [] for name in contenders}
    for _ in range(warm_up + rounds):
        for name, once in contenders.items():
            await asyncio.sleep(pause)
            started = time.perf_counter()
            await once()
            taken[name].append((time.perf_counter() - started) * 1000)
    return {name: times[warm_up:] for name, times in taken.items()}


async def medians(contenders, rounds, **options):
    taken = await samples(contenders, rounds, **options)
    return {name: statistics.median(times) for name, times in taken.items()}


async def status(driver):
    await driver.say("/session status", "group")
    assert "resets in" in (await driver.seen(120)).text


async def share_of_a_core(running, meanwhile):
    """In percent."""
    used, started = sum(running.cpu_times()[:2]), time.perf_counter()
    await meanwhile
    return 100 * (sum(running.cpu_times()[:2]) - used) / (time.perf_counter() - started)


def megabytes(running):
    return running.memory_info().rss / 1e6


def group_id(number):
    return -1_000_000_000_000 - number


def fill(home, conversations, events):
    """Entries of the size that the gateway writes, and a log spread over their chats."""
    now = now_ms()
    entry = {
        "sessionStartedAt": now - DAY // 2,
        "systemSent": True,
        "totalTokens": 41_000,
        "contextTokens": 200_000,
    }
    entry["systemPromptReport"] = {"tools": [{"name": f"tool{n}", "summaryChars": 120} for n in range(12)]}
    keys = ["agent:main:main", *(f"agent:main:telegram:group:{group_id(n)}" for n in range(1, conversations))]
    times = [now - MINUTE - number for number in range(conversations)]
    home.store(
        {
            key: {"sessionId": f"s{at}", "updatedAt": at, "lastInteractionAt": at, **entry}
            for key, at in zip(keys, times, strict=True)
        }
    )
    rows = (
        (now - events + n, "change" if n % 20 == 0 else "command", str(group_id(n // 20 % conversations)))
        for n in range(events)
    )
    with home.context.db.transaction():
        home.context.db.connection.executemany(
            "insert into events (at, kind, channel, chat, thread, user, way, command, outcome, detail)"
            " values (?, ?, 'telegram', ?, '', '111', 'companion', 'session policy default', 'ok', '')",
            rows,
        )
    home.context.db.close()
