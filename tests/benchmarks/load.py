"""200 commands a second across 100 chats for a minute."""

import asyncio
import statistics
import time

from tests.benchmarks.rig import SESSION, fill, group_id, megabytes, process, scratch_home
from tests.conversation.telegram import TelegramDriver
from tests.support.telegram import User, supergroup

RATE, SECONDS, CHATS = 200, 60, 100
COMMANDS = ("/session status", "/session policy", "/session status", "/session why", "/remember")


async def measure():
    async with scratch_home() as home, TelegramDriver() as driver:
        home.env |= driver.env | {"BOTCMDS_COMMANDS_PER_MINUTE": ""}
        home.configure(
            session=SESSION,
            channels={"telegram": driver.assistant | {"groupPolicy": "open"}},
            commands={"ownerAllowFrom": [driver.users["owner"]]},
        )
        fill(home, CHATS + 1, 0)
        async with process("botcmds", "run", env=home.process_env()) as service:
            await driver.connected()
            asked, resident, started = {}, [], time.perf_counter()
            for count in range(RATE * SECONDS):
                await asyncio.sleep(started + count / RATE - time.perf_counter())
                number, text = count % CHATS + 1, COMMANDS[count // CHATS % len(COMMANDS)]
                message = driver.server.say(
                    text, supergroup(group_id(number)), user=User(number), to=driver.bot
                )
                asked[message["message_id"]] = time.perf_counter()
                if count % (10 * RATE) == 10 * RATE - 1:
                    resident.append(megabytes(service))
            await asyncio.sleep(5)
    good = [call for call in driver.bot.sent if not call.text.startswith("⚠️")]
    answered = {call.params["reply_parameters"]["message_id"]: call.at for call in good}
    waits = [(at - asked[message]) * 1000 for message, at in answered.items()]
    return {
        "dropped or doubled": len(asked) - len(answered) + len(good) - len(answered),
        "median wait, ms": statistics.median(waits),
        "99th percentile wait, ms": statistics.quantiles(waits, n=100)[-1],
        **{f"resident at {10 * step} s, MB": size for step, size in enumerate(resident, 1)},
        "memory at 60 s over 10 s": resident[-1] / resident[0],
    }
