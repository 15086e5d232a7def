"""What a probe adds to the real gateway's own time, and what it does to `/session status` meanwhile."""

import asyncio
import statistics
import time

from botcmds.app import App
from tests.features.probe.obedient import MEMORY, Obedient, probe, say, write_workspace
from tests.support.bridged import install_bridge
from tests.support.gateway import RealGateway

PROBES, STATUS_RUNS, PAUSE = 3, 101, 0.05


async def measure():
    """The model answers at once, which makes the gateway's time as short as it can be."""
    async with RealGateway(start=False) as gateway:
        write_workspace(gateway.workspace, MEMORY=MEMORY)
        await install_bridge(gateway)
        await gateway.agent_turn("Hello")
        gateway.model.answer = Obedient()
        app = App(gateway.env)
        try:
            await probe(app, "/probe 3")
            shares = [await _share(app) for _ in range(PROBES)]
            at_rest = [await _status(app) for _ in range(STATUS_RUNS)]
            running, during = asyncio.create_task(probe(app, "/probe")), []
            while not running.done():
                during.append(await _status(app))
            await running
        finally:
            await app.close()
    return {
        "added to the gateway's time, %": 100 * statistics.median(shares),
        "status meanwhile, ms": statistics.median(during) * 1000,
        "status meanwhile over at rest": statistics.median(during) / statistics.median(at_rest),
    }


async def _share(app):
    """The time in which the gateway had no work from the probe, over the time in which it had some."""
    call, spans = app.context.gateway.call, []

    async def timed(method, *arguments, **options):
        start = time.perf_counter()
        answer = await call(method, *arguments, **options)
        # Asking for the guard is botcmds' own doing.
        if method != "botcmds.guard":
            spans.append((start, time.perf_counter()))
        return answer

    app.context.gateway.call, start = timed, time.perf_counter()
    report = await probe(app, "/probe")
    whole, busy, until = time.perf_counter() - start, 0.0, 0.0
    del app.context.gateway.call
    assert report.data["verdict"] == "held" and len(report.data["arms"]) == 1
    for begin, end in sorted(spans):
        busy += max(0.0, end - max(begin, until))
        until = max(until, end)
    return (whole - busy) / busy


async def _status(app):
    await asyncio.sleep(PAUSE)
    start = time.perf_counter()
    assert (await say(app, "/session status")).ok
    return time.perf_counter() - start
