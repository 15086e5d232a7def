"""Status on all three SDKs in one process, at 50,000 conversations and a million events."""

import asyncio
import contextlib
from functools import partial

from botcmds.base.times import now_ms
from tests.benchmarks.rig import SESSION, fill, medians, megabytes, process, scratch_home, status
from tests.conversation.conftest import DRIVERS


async def measure():
    async with contextlib.AsyncExitStack() as stack:
        home = await stack.enter_async_context(scratch_home())
        ours = {name: await stack.enter_async_context(make()) for name, make in DRIVERS.items()}
        home.configure(
            session=SESSION,
            channels={name: driver.assistant for name, driver in ours.items()},
            commands={"ownerAllowFrom": [driver.users["owner"] for driver in ours.values()]},
        )
        fill(home, 50_000, 1_000_000)
        for driver in ours.values():
            home.env |= driver.env
            home.talked(driver.keys["group"], last=now_ms())
        service = await stack.enter_async_context(process("botcmds", "run", env=home.process_env()))
        await asyncio.gather(*(driver.connected() for driver in ours.values()))
        await asyncio.sleep(3)  # There are still menus to register.
        ms = await medians({f"{name} status, ms": partial(status, each) for name, each in ours.items()}, 101)
        return ms | {"all three, MB": megabytes(service)}
