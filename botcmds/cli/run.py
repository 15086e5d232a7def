"""`botcmds run`."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

import click

from botcmds.app import App
from botcmds.base.reply import Problem
from botcmds.cli.environment import saved_environment
from botcmds.cli.redaction import LOG_FORMAT, LOG_TIME, RedactingFormatter
from botcmds.cli.terminal import file_errors_named, problems_shown, with_app
from botcmds.cli.upgrade_watch import until_upgraded

LOG_FILE = "botcmds.log"
_LOG_BYTES = 2**20
_START_UP_SECONDS = 15
_THREAD_TURN_SECONDS = 0.00005
"""A reply waits this long for a busy worker thread after each system call. Python's default is 5 ms."""

log = logging.getLogger(__name__)


@click.command()
@click.option("-v", "--verbose", is_flag=True, help="Also log what was passed over and tried again.")
@click.option(
    "--service",
    "home",
    metavar="HOME",
    type=click.Path(file_okay=False, path_type=Path),
    help="As setup's service: use the variables saved in HOME, log there, and exit once botcmds is upgraded.",
)
def run(verbose: bool, home: Path | None) -> None:
    """Serve the companion bots, the bridge and the deadline watcher."""
    sys.setswitchinterval(_THREAD_TURN_SECONDS)
    # Without a console, as under Task Scheduler, there is no standard error.
    handlers: list[logging.Handler] = [logging.StreamHandler()] if sys.stderr else []
    logging.basicConfig(level=logging.WARNING, handlers=handlers, format=LOG_FORMAT, datefmt=LOG_TIME)
    logging.getLogger("botcmds").setLevel(logging.DEBUG if verbose else logging.INFO)
    failed = (lambda reply: log.error("%s", reply)) if home else None
    if home:
        with problems_shown(None, os.environ, failed), file_errors_named():
            _log_to(home / LOG_FILE)
            os.environ.update(saved_environment(home), BOTCMDS_HOME=str(home))
        if sys.platform != "win32":
            time.tzset()
    with_app(lambda app: _serve(app, is_service=home is not None), busy_seconds=0, failed=failed)


def _log_to(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handler = _PrivateLog(path, maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8", errors="replace")
    handler.setFormatter(logging.Formatter(LOG_FORMAT, LOG_TIME))
    logging.getLogger().addHandler(handler)


class _PrivateLog(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        Path(self.baseFilename).touch(mode=0o600)
        return super()._open()


async def _stop_once_upgraded(serving: asyncio.Task[None]) -> None:
    await until_upgraded()
    log.info("botcmds was upgraded: stopping, so that the service manager starts the new one")
    serving.cancel()


async def _serve(app: App, *, is_service: bool) -> None:
    for handler in logging.getLogger().handlers:
        handler.setFormatter(RedactingFormatter(app))
    with suppress(Problem):
        if not app.settings.companions and not app.bridge.is_installed(await app.context.openclaw.view()):
            log.warning("No chat can reach botcmds yet: run `botcmds setup`, or set up a companion bot.")
    serving, loop = asyncio.create_task(app.run()), asyncio.get_running_loop()
    if is_service:
        app.spawn(_stop_once_upgraded(serving))
    # A full collection stops every thread, and need not go through the SDKs once they are loaded.
    loop.call_later(_START_UP_SECONDS, gc.freeze)
    # The loop's own signal handlers do not exist on Windows.
    for name in {"SIGINT", "SIGTERM", "SIGBREAK"} & set(dir(signal)):
        signal.signal(getattr(signal, name), lambda *_: loop.call_soon_threadsafe(serving.cancel))
    with suppress(asyncio.CancelledError):
        await serving
