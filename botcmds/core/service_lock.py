"""The lock that lets only one `botcmds run` use a home, and tells others that it does."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.scheduler import every

_LOCK_NAME = "run.lock"
_HEARTBEAT_NAME = "heartbeat"
_BEAT_SECONDS = 15


@contextmanager
def sole_service(home: Path) -> Iterator[None]:
    lock = FileLock(home / _LOCK_NAME)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(timeout=1)  # Long enough to outlast another process's `is_running`.
        (home / _HEARTBEAT_NAME).touch()
    except Timeout:
        raise Problem(t("`botcmds run` is already running for `{home}`.", home=home)) from None
    except OSError as error:
        raise Problem(t("I cannot write to `{path}`: {reason}", path=home, reason=error.strerror)) from None
    try:
        yield
    finally:
        (home / _HEARTBEAT_NAME).unlink(missing_ok=True)
        lock.release()


def is_running(home: Path) -> bool:
    try:
        with FileLock(home / _LOCK_NAME).acquire(blocking=False):
            return False
    except Timeout:
        return (home / _HEARTBEAT_NAME).exists()  # Else the holder is only asking the same.
    except OSError:
        return False


async def keep_beating(home: Path) -> None:
    async def beat() -> None:
        (home / _HEARTBEAT_NAME).touch()

    await every(_BEAT_SECONDS, beat)


def is_alive(home: Path) -> bool:
    """Running, and not hung."""
    beat = home / _HEARTBEAT_NAME
    return is_running(home) and beat.exists() and time.time() - beat.stat().st_mtime < 4 * _BEAT_SECONDS
