"""`botcmds run`."""

import asyncio
import gc
import logging
import signal
import sys
from contextlib import suppress

import click

from botcmds.app import App
from botcmds.base.reply import Problem
from botcmds.cli.redaction import RedactingFormatter
from botcmds.cli.terminal import with_app

_START_UP_SECONDS = 15
_THREAD_TURN_SECONDS = 0.00005
"""A reply waits this long for a busy worker thread after each system call. Python's default is 5 ms."""

log = logging.getLogger(__name__)


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="Also log what was passed over and tried again.")
def run(verbose: bool) -> None:
    """Serve the companion bots, the bridge and the deadline watcher."""
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    with_app(lambda app: _serve(app, logging.DEBUG if verbose else logging.INFO), busy_seconds=0)


async def _serve(app: App, level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(app))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("botcmds").setLevel(level)
    with suppress(Problem):
        if not app.settings.companions and not app.bridge.is_installed(await app.context.openclaw.view()):
            log.warning("No chat can reach botcmds yet: run `botcmds install`, or set up a companion bot.")
    serving, loop = asyncio.create_task(app.run()), asyncio.get_running_loop()
    # A full collection stops every thread, and need not go through the SDKs once they are loaded.
    loop.call_later(_START_UP_SECONDS, gc.freeze)
    # The loop's own signal handlers do not exist on Windows.
    for name in {"SIGINT", "SIGTERM", "SIGBREAK"} & set(dir(signal)):
        signal.signal(getattr(signal, name), lambda *_: loop.call_soon_threadsafe(serving.cancel))
    with suppress(asyncio.CancelledError):
        await serving
