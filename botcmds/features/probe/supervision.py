"""Running scratch sessions until their work ends or someone says stop, and deleting them either way."""

import asyncio
from collections.abc import Callable, Coroutine

from botcmds.core.context import Context
from botcmds.features.probe.cleanup import delete_session, noted_sessions
from botcmds.features.probe.scratch_session import Scratch

_STOP_CHECK_SECONDS = 0.25


async def supervise(
    context: Context,
    work: Callable[[list[Scratch]], Coroutine[None, None, None]],
    should_stop: Callable[[], bool],
) -> tuple[bool, bool]:
    """Needs the probe lock. Returns whether it was stopped, and whether the scratch sessions are gone.

    `work` adds each session to the list that it is given before opening it.
    """
    for key in noted_sessions(context):
        await delete_session(context, key)
    sessions: list[Scratch] = []
    task, was_stopped = asyncio.create_task(work(sessions)), False
    try:
        while not task.done() and not was_stopped:
            await asyncio.wait([task], timeout=_STOP_CHECK_SECONDS)
            was_stopped = not task.done() and should_stop()
        if task.done():
            task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        closed = await asyncio.gather(*(session.close() for session in sessions))
    return was_stopped, all(closed)
