"""What `botcmds run` costs while a gateway rewrites a JSON store of 5,000 conversations once a second."""

import asyncio

from botcmds.base.chat import Chat
from botcmds.base.times import now_ms
from tests.benchmarks.rig import SESSION, fill, group_id, process, scratch_home, share_of_a_core, status
from tests.conversation.telegram import TelegramDriver
from tests.support.home import OLD

CONVERSATIONS, SECONDS = 5000, 30


async def talk(home, numbers):
    for number in numbers:
        key, now = f"agent:main:telegram:group:{group_id(number)}", now_ms()
        await asyncio.gather(asyncio.to_thread(home.talked, key, last=now), asyncio.sleep(1))


async def measure():
    async with scratch_home() as home, TelegramDriver() as driver:
        home.release(OLD)
        home.env |= driver.env
        home.configure(session=SESSION, channels={"telegram": driver.assistant})
        fill(home, CONVERSATIONS, 0)
        home.talked(driver.keys["group"], last=now_ms())
        # With these, both the timeouts and the notices follow the store.
        for line in ("/session policy idle 1d", "/session notify on"):
            assert (await home.say(line, Chat("telegram", str(group_id(1)), True))).ok
        await home.restart()
        async with process("botcmds", "run", env=home.process_env()) as service:
            await driver.connected()
            await talk(home, range(1, 11))
            share = await share_of_a_core(service, talk(home, range(100, 100 + 150 * SECONDS, 150)))
            await status(driver)
    return {"one write a second, % of a core": share}
