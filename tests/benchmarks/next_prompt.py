"""The model of the next prompt at 100,000 messages against 100, in each store."""

from functools import partial

from botcmds.base.times import now_ms
from tests.benchmarks.rig import medians, scratch_home
from tests.benchmarks.transcripts import FILLER
from tests.support.home import GROUP, GROUP_KEY, NEW, OLD
from tests.support.sights import prompt_of
from tests.support.talk import Talk, configure


def prepare(home, release, messages, config):
    """Never compacted, so that nothing but the reading's own bounds keeps it short."""
    home.release(release)
    configure(home, **config)
    Talk(home, GROUP_KEY, contextTokens=200_000).say(now_ms(), *[FILLER] * (messages // 2))


async def ask(home):
    assert (await prompt_of(home, now_ms(), GROUP)).conversation.verbatim.count


async def measure():
    figures = {}
    for store, release in (("SQLite", NEW), ("JSON", OLD)):
        for name, config in (("plain", {}), ("limited", {"channels": {"telegram": {"historyLimit": 20}}})):
            async with scratch_home() as small, scratch_home() as large:
                prepare(small, release, 100, config)
                prepare(large, release, 100_000, config)
                ms = await medians({"small": partial(ask, small), "large": partial(ask, large)}, 41, pause=0)
                figures[f"{store}, {name}: large, ms"] = ms["large"]
                figures[f"{store}, {name}: large over small"] = ms["large"] / ms["small"]
    return figures
