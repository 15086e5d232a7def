"""Every command through every way in: 50,000 conversations and a million events against 10 and none."""

import asyncio
import contextlib
import itertools
import re
import sys

from botcmds.adapters.openclaw.client import call
from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.adapters.openclaw.sealing import Endpoint
from botcmds.app import COMMANDS
from tests.benchmarks.rig import SESSION, fill, group_id, medians, process, scratch_home
from tests.conversation.telegram import TelegramDriver
from tests.support.home import NEW, OLD, OWNER, until
from tests.support.telegram import dm, supergroup

GROUP = group_id(5)
# Each entry is timed as one, and leaves things as it found them. CONFIRM stands for the code just given.
CONFIRM = "/session confirm"
IN_GROUP = [
    *(["/session status"], ["/session policy"], ["/session why"], ["/session log"], ["/session help"]),
    *(["/session notify on", "/session notify off"], ["/session resume"]),
    *(["/recall tea"], ["/session autorecall on", "/session autorecall off"]),
    *(["/session policy idle 1d", "/session policy default"], ["/remember tea", "/forget all", CONFIRM]),
    # With no gateway these end at their refusals. The `probe` benchmark times a whole run.
    *(
        ["/probe"],
        ["/probe again"],
        ["/probe stop"],
        ["/probe last"],
        ["/probe compare"],
        ["/probe overnight"],
    ),
]
PREVIEWS = [
    ["/session policy set group idle 2h", CONFIRM, "/session policy undo", CONFIRM],
    ["/session policy preset personal"],
]
IN_DM = [["/probe memory tea"], ["/session policy queue collect"], ["/session policy fix files"], *PREVIEWS]
ROUNDS = {"companion": 15, "bridge": 15, "shell": 5}
_message_ids = itertools.count(10**6)


class Ways:
    """The three ways into one running botcmds."""

    def __init__(self, home, driver, endpoint):
        self.home, self.driver, self.endpoint = home, driver, endpoint

    async def companion(self, text, in_group):
        self.driver.server.say(text, supergroup(GROUP) if in_group else dm(), to=self.driver.bot)
        return (await self.driver.bot.next_sent()).text

    async def bridge(self, text, in_group):
        origin = f"telegram:group:{GROUP}" if in_group else f"telegram:{OWNER}"
        number = next(_message_ids)
        message = {"channel": "telegram", "from": origin, "senderId": OWNER, "text": text}
        await call(
            self.endpoint, "/command", {"message": message | {"messageId": number, "timestamp": 1}}, 60
        )
        return (await self.driver.assistant_bot.next_sent()).text

    async def shell(self, text, in_group):
        where = ["--type", "group", "--chat", str(GROUP)] if in_group else []
        return (await asyncio.to_thread(self.home.cli, "say", *where, text)).stdout


@contextlib.asynccontextmanager
async def running(release, conversations, events):
    async with scratch_home() as home, TelegramDriver() as driver:
        home.release(release)
        home.env |= driver.env
        home.configure(
            session=SESSION,
            channels={"telegram": driver.assistant},
            commands={"ownerAllowFrom": [driver.users["owner"]]},
        )
        fill(home, conversations, events)
        (home.workspace / "MEMORY.md").write_text("# Memory\n", encoding="utf-8")
        await home.app.bridge.install(home.context)
        path = endpoint_file(home.context.openclaw.locations)
        async with process("botcmds", "run", env=home.process_env()):
            await driver.connected()
            await until(path.exists)
            yield Ways(home, driver, Endpoint.loads(path.read_bytes()))


def saying(say, lines, in_group):
    async def once():
        answer = ""
        for line in lines:
            if line == CONFIRM and not (
                line := "".join(re.findall(r"/sess(?:ion)? confirm \w+", answer)[:1])
            ):
                continue
            answer = await say(line, in_group)
            assert answer and "botcmds failed" not in answer, (line, answer)

    return once


async def measure():
    typed = [line for lines in IN_GROUP + IN_DM for line in lines]
    timed = [*typed, "/session all"]  # Its cost follows the chats on a page, so `status` times it.
    assert all(any(line.startswith(f"/{command.path}") for line in timed) for command in COMMANDS)
    figures = {}
    for store, release in (("SQLite", NEW), ("JSON", OLD)):
        async with running(release, 10, 0) as small, running(release, 50_000, 1_000_000) as large:
            await asyncio.sleep(10)  # The watchers take their first look at the store.
            for way, rounds in ROUNDS.items():
                ratios = {}
                for lines in IN_GROUP + IN_DM:
                    sizes = {"small": small, "large": large}
                    turns = {
                        size: saying(getattr(ways, way), lines, lines in IN_GROUP)
                        for size, ways in sizes.items()
                    }
                    ms = await medians(turns, rounds, warm_up=1)
                    ratios[lines[0]] = ms["large"] / ms["small"]
                    print(
                        f"  {store:7}{way:10}{lines[0]:36}{ms['small']:8.1f} ms{ms['large']:8.1f} ms",
                        file=sys.stderr,
                    )
                figures[f"{store}, {way}: status, large over small"] = ratios["/session status"]
                previews = [ratios.pop(lines[0]) for lines in PREVIEWS]
                # Each `botcmds say` has to count afresh the conversations that a rule would expire.
                if way != "shell":
                    figures[f"{store}, {way}: rule edits, large over small"] = max(previews)
                figures[f"{store}, {way}: worst other, large over small"] = max(ratios.values())
    return figures
