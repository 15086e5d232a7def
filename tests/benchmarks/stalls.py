"""A group's status and turns, in a real `botcmds run`, while something slow goes on elsewhere."""

import asyncio
import contextlib
import sqlite3
import statistics
import time
from functools import partial

from botcmds.adapters.openclaw.layout import endpoint_file
from botcmds.base.durations import HOUR, MINUTE
from botcmds.base.times import now_ms
from tests.benchmarks.rig import process, scratch_home
from tests.conversation.telegram import TelegramDriver
from tests.support.home import GROUP, GROUP_KEY, NEW, OLD, OWNER, until
from tests.support.plugin_host import plugin_host, turn
from tests.support.talk import Talk, configure, install_bridge
from tests.support.telegram import dm, supergroup

ROUNDS, PAUSE = 5, 0.02
FACT = "The stand-up is at half past nine"
NOTE = "- 2026-03-04 Talked about the garden. 她喜欢乌龙茶。\n".encode()


class Service:
    def __init__(self, home, driver, run_hooks):
        self.home, self.driver, self.run_hooks = home, driver, run_hooks
        self.turns_without_pins = 0

    async def ask(self, text, chat):
        bot = self.driver.bot
        since = len(bot.sent)
        self.driver.server.say(text, chat, to=bot)
        return (await bot.sent.wait_for(lambda call: call.went_to(chat), since=since, timeout=120)).text

    async def owner(self, text):
        return await self.ask(text, dm())

    async def statuses_during(self, work):
        """In milliseconds. The turns go on beside them, so that neither pause hides a stall."""
        busy, taken = asyncio.create_task(work), []

        async def turns():
            while not busy.done():
                added = (await self.run_hooks(turn())).get("result") or {}
                self.turns_without_pins += FACT not in added.get("appendSystemContext", "")
                await asyncio.sleep(10 * PAUSE)

        turning = asyncio.create_task(turns())
        while not busy.done():
            started = time.perf_counter()
            assert "resets in" in await self.ask("/session status", supergroup(int(GROUP.id)))
            taken.append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(PAUSE)
        await asyncio.gather(busy, turning)
        return taken

    async def rest(self):
        await self.statuses_during(asyncio.sleep(2))
        self.at_rest = statistics.median(await self.statuses_during(asyncio.sleep(3)))

    async def compare(self, name, disturbances):
        ms = statistics.median([max(await self.statuses_during(disturb(self))) for disturb in disturbances])
        return {f"{name}: status, ms": ms, f"{name}: status over at rest": ms / self.at_rest}


@contextlib.asynccontextmanager
async def running(release, transcript_megabytes):
    async with scratch_home() as home, TelegramDriver() as driver:
        home.release(release)
        home.env |= driver.env
        configure(
            home,
            session={"reset": {"mode": "idle", "idleMinutes": 60}},
            channels={"telegram": driver.assistant},
            commands={"ownerAllowFrom": [OWNER]},
        )
        await install_bridge(home)
        talk = Talk(home)
        for _ in range(transcript_megabytes):
            talk.say(now_ms() - 3 * HOUR, *["A sentence, give or take. " * 385] * 100)
        if transcript_megabytes:
            talk.reset(now_ms() - MINUTE, "idle").say(now_ms() - MINUTE, "Hello again")
        home.talked(GROUP_KEY, last=now_ms())
        assert (await home.say(f"/remember {FACT}", GROUP)).ok
        locations = home.context.openclaw.locations
        await home.restart()
        async with process("botcmds", "run", env=home.process_env()), plugin_host(locations) as run_hooks:
            await driver.connected()
            await until(endpoint_file(locations).exists)
            service = Service(home, driver, run_hooks)
            await service.rest()
            yield service


async def lock_database(service):
    with contextlib.closing(sqlite3.connect(service.home.context.db.path, isolation_level=None)) as other:
        other.execute("begin immediate")
        assert "locked" in await service.owner("/session notify on")


async def edit_config(config, minutes, service):
    config = config.replace('"idleMinutes": 60', f"idleMinutes: {minutes}")
    draft = service.home.config_path.with_suffix(".tmp")
    draft.write_text(config, encoding="utf-8")
    draft.replace(service.home.config_path)
    while f"{minutes} min" not in await service.owner("/session policy"):
        await asyncio.sleep(10 * PAUSE)


async def use_memory(service):
    path = service.home.workspace / "MEMORY.md"
    with path.open("ab") as file:
        file.write(NOTE)
    for line in ("/remember to:memory The blue key", "/remember", "/session why", "/probe memory garden"):
        assert "botcmds failed" not in await service.owner(line)
    await asyncio.sleep(2.5)  # The watcher reads the file once it has stayed the same.


async def read_transcript(service):
    for line in ("/session why", "/session resume", "/session log"):
        assert not (answer := await service.owner(line)).startswith("⚠️"), answer


async def measure():
    async with running(NEW, 0) as service:
        home = service.home
        figures = await service.compare("locked database", [lock_database] * ROUNDS)
        (home.workspace / "MEMORY.md").write_bytes(b"# Memory\n\n" + NOTE * (10**7 // len(NOTE)))
        figures |= await service.compare("10 MB MEMORY.md", [use_memory] * ROUNDS)
        (home.workspace / "MEMORY.md").unlink()
        skills = "".join(f"  skill{n}: {{enabled: true, config: {{n: {n}}}}}, // on\n" for n in range(18_000))
        config = f"{{skills: {{entries: {{\n{skills}}}}},{home.config_path.read_text(encoding='utf-8')[1:]}"
        edits = [partial(edit_config, config, 50 + number) for number in range(ROUNDS)]
        figures |= await service.compare("1 MB JSON5 just edited", edits)
    lost = service.turns_without_pins
    for store, release in (("SQLite", NEW), ("JSON", OLD)):
        async with running(release, 200) as service:
            figures |= await service.compare(f"200 MB transcript, {store}", [read_transcript] * ROUNDS)
        lost += service.turns_without_pins
    return figures | {"turns without their pins": lost}
