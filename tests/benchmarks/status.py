"""Status at 100,000 messages against 100, and the overview at 50,000 conversations against 100."""

from functools import partial

from tests.benchmarks.rig import SESSION, fill, medians, scratch_home
from tests.benchmarks.transcripts import prepare
from tests.support.home import NEW, OLD


async def status(home):
    assert (await home.say("/session status")).data["state"] == "active"


async def overview(home):
    assert len((await home.say("/session all")).data["chats"]) == 8


async def long_talk(home, release, is_large):
    await prepare(home, release, 100_000 if is_large else 100)


async def many_chats(home, release, is_large):
    home.release(release)
    home.configure(session=SESSION)
    fill(home, 50_000 if is_large else 100, 0)


async def measure():
    figures = {}
    for store, release in (("SQLite", NEW), ("JSON", OLD)):
        for work, make, rounds in ((status, long_talk, 41), (overview, many_chats, 7)):
            async with scratch_home() as small, scratch_home() as large:
                await make(small, release, False)
                await make(large, release, True)
                ms = await medians(
                    {"small": partial(work, small), "large": partial(work, large)}, rounds, pause=0
                )
            figures[f"{store}, {work.__name__}: small, ms"] = ms["small"]
            figures[f"{store}, {work.__name__}: large over small"] = ms["large"] / ms["small"]
    return figures
