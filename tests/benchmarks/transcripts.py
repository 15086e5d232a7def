"""`why`, `resume` and a resumed turn at 100,000 messages against 100, in each store."""

from functools import partial

from botcmds.base.durations import HOUR, MINUTE
from botcmds.base.times import now_ms
from tests.benchmarks.rig import medians, scratch_home
from tests.support.home import DM, MAIN_KEY, NEW, OLD
from tests.support.talk import Talk, configure, install_bridge

FILLER = "A sentence of the length that people write to an assistant, give or take. " * 2


async def prepare(home, release, messages):
    """The ended conversation and the current one are both that long."""
    home.release(release)
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 60}})
    await install_bridge(home)
    texts = [f"{number}. {FILLER}" for number in range(messages // 2)]
    Talk(home).say(now_ms() - 3 * HOUR, *texts).reset(now_ms() - MINUTE, "idle").say(
        now_ms() - MINUTE, *texts
    )


async def why(home):
    # As on first asking, when the reset has yet to be found in the store.
    home.context.db.rows("delete from conversations")
    assert "reset-idle" in (await home.say("/session why")).data["causes"]


async def resume(home):
    assert (await home.say("/session resume")).data["messages"] > 30


async def resumed_turn(home):
    assert f"0. {FILLER}".strip() in await home.app.notes_for_turn(MAIN_KEY, DM)


async def measure():
    figures = {}
    for store, release in (("SQLite", NEW), ("JSON", OLD)):
        async with scratch_home() as small, scratch_home() as large:
            await prepare(small, release, 100)
            await prepare(large, release, 100_000)
            for work in (why, resume, resumed_turn):
                ms = await medians(
                    {"small": partial(work, small), "large": partial(work, large)}, 41, pause=0
                )
                figures[f"{store}, {work.__name__}: large, ms"] = ms["large"]
                figures[f"{store}, {work.__name__}: large over small"] = ms["large"] / ms["small"]
    return figures
