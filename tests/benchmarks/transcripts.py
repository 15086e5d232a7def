"""`why`, `resume` and a resumed turn at 100,000 messages against 100, in each store."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from botcmds.durations import HOUR, MINUTE
from botcmds.times import now_ms
from botcmds.turns import notes_for_turn
from tests.support.home import DM, MAIN_KEY, NEW, OLD, Home
from tests.support.talk import Talk, configure, install_bridge

SIZES = (100, 100_000)
ROUNDS = 41
FILLER = "A sentence of the length that people write to an assistant, give or take. " * 2


def prepare(folder, release, messages):
    """The ended conversation and the current one are both that long."""
    home = Home(folder)
    home.release(release)
    home.env["BOTCMDS_COMMANDS_PER_MINUTE"] = "100000"
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 60}})
    install_bridge(home)
    texts = [f"{number}. {FILLER}" for number in range(messages // 2)]
    Talk(home).say(now_ms() - 3 * HOUR, *texts).reset(now_ms() - MINUTE, "idle").say(
        now_ms() - MINUTE, *texts
    )
    return home


async def why(home):
    # As on first asking, when the reset has yet to be found in the store.
    home.app.db.rows("delete from conversations")
    assert (await home.say("/session why")).data["causes"] == ["reset-idle"]


async def resume(home):
    assert (await home.say("/session resume")).data["messages"] > 30


async def resumed_turn(home):
    assert f"0. {FILLER}".strip() in await notes_for_turn(home.app, MAIN_KEY, DM)


async def measure() -> dict[str, float]:
    figures = {}
    for store, release in (("sqlite", NEW), ("json", OLD)):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            homes = [prepare(Path(folder, str(size)), release, size) for size in SIZES]
            for work in (why, resume, resumed_turn):
                small, large = await _medians(work, homes)
                figures[f"{work.__name__}_{store}_ms"] = large * 1000
                figures[f"{work.__name__}_{store}_ratio"] = large / small
            for home in homes:
                await home.restart()
    return figures


async def _medians(work, homes):
    """In turns, so that a busy machine slows both alike."""
    spans = [[] for _ in homes]
    for _ in range(ROUNDS):
        for home, taken in zip(homes, spans, strict=True):
            started = time.perf_counter()
            await work(home)
            taken.append(time.perf_counter() - started)
    return map(statistics.median, spans)


if __name__ == "__main__":
    print(asyncio.run(measure()))
