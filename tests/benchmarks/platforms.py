"""Status on each SDK against a bare echo on it, at 50,000 conversations and a million events."""

import asyncio
import contextlib

from botcmds.base.times import now_ms
from tests.benchmarks.rig import SESSION, fill, medians, megabytes, process, scratch_home
from tests.conversation.conftest import DRIVERS


def asking(driver, expected):
    async def ask():
        await driver.say("/session status", "group")
        assert expected in (await driver.seen()).text

    return ask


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
        figures = {}
        for name, make in DRIVERS.items():
            async with make() as echo, process(f"tests.benchmarks.{name}_echo", env=echo.env):
                await asyncio.gather(ours[name].connected(), echo.connected())
                await asyncio.sleep(3)  # Both still have menus to register.
                ms = await medians({"status": asking(ours[name], "resets in"), "echo": asking(echo, "")}, 101)
            figures |= {
                f"{name} status, ms": ms["status"],
                f"{name} status over echo": ms["status"] / ms["echo"],
            }
        return figures | {"all three, MB": megabytes(service)}
