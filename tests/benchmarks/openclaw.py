"""Status beside the real gateway: against its own `/status` and its command line."""

import asyncio
import statistics
import subprocess
import sys

from tests.benchmarks.rig import SESSION, UNLIMITED, medians, megabytes, samples
from tests.support.bridged import bridged_process
from tests.support.gateway import RealGateway

STALL_MS = 500
"""Some of OpenClaw's replies wait a further second. They are left out, in its favour."""


async def measure():
    async with RealGateway(config={"session": SESSION}, start=False) as gateway:
        telegram = gateway.telegram
        companion = telegram.add_bot("companion_bot")
        env = UNLIMITED | {"BOTCMDS_TELEGRAM_TOKEN": companion.token, "BOTCMDS_OPENCLAW_VERSION": ""}

        def asking(bot, text, expected):
            async def ask():
                since = len(bot.sent)
                telegram.say(text, to=bot)
                assert expected in (await bot.sent.wait_for(since=since)).text

            return ask

        async def say():
            command = [sys.executable, "-m", "botcmds", "say", "--json", "/session status"]
            await asyncio.to_thread(
                subprocess.run, command, env=gateway.env | env, capture_output=True, check=True
            )

        async def sessions():
            (await gateway.cli("sessions", "--json")).check_returncode()

        async with bridged_process(gateway, **env) as service:
            await gateway.turn("hello")
            await asyncio.sleep(10)  # The gateway goes on loading after its first reply.
            chats = {
                "OpenClaw /status": asking(gateway.bot, "/status", "OpenClaw"),
                # `/status` has just written to the store, so nothing that botcmds remembers helps.
                "companion": asking(companion, "/session status", "resets in"),
                "bridge": asking(gateway.bot, "/session status", "resets in"),
            }
            taken = await samples(chats, 31, warm_up=4, pause=0.5)
            resident = megabytes(service)
            shells = await medians({"say": say, "openclaw sessions": sessions}, 9, warm_up=1)
    taken["OpenClaw /status"] = [ms for ms in taken["OpenClaw /status"] if ms < STALL_MS]
    ms = {name: statistics.median(times) for name, times in taken.items()} | shells
    return {
        **{f"{name}, ms": value for name, value in ms.items()},
        "/status over companion": ms["OpenClaw /status"] / ms["companion"],
        "bridge over /status": ms["bridge"] / ms["OpenClaw /status"],
        "openclaw sessions over say": ms["openclaw sessions"] / ms["say"],
        "Telegram and bridge, MB": resident,
    }
