"""What the plugin's hooks add to an ordinary turn: the real plugin in Node, against a real `botcmds run`."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from botcmds.adapters.openclaw.layout import endpoint_file
from tests.support.gateway import end_with_children
from tests.support.home import GROUP, Home, until
from tests.support.plugin_host import plugin_host, turn

WARM_UP, RUNS = 20, 201
FACT = "The stand-up is at half past nine"


async def measure():
    with tempfile.TemporaryDirectory() as root:
        home = Home(Path(root))
        await home.app.bridge.install(home.context)
        locations = home.context.openclaw.locations
        await home.say(f"/remember {FACT}", GROUP)
        await home.restart()
        command = [sys.executable, "-m", "botcmds", "run"]
        process = psutil.Popen(command, env=home.process_env(), stderr=subprocess.DEVNULL)
        try:
            await until(endpoint_file(locations).exists)
            async with plugin_host(locations) as run:
                turns = [await run(turn()) for _ in range(WARM_UP + RUNS)][WARM_UP:]
        finally:
            await asyncio.to_thread(end_with_children, process)
    assert all(FACT in each["result"]["appendSystemContext"] for each in turns)
    return {"added to a turn, ms": statistics.median(each["ms"] for each in turns)}
