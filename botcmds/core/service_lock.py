"""The lock that lets only one `botcmds run` use a home, and tells others how it is doing."""

import asyncio
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.core.scheduler import JobFailure, every

_LOCK_NAME = "run.lock"
_HEARTBEAT_NAME = "heartbeat"
_STARTED_NAME = "started"
_BEAT_SECONDS = 2
_HUNG_AFTER_SECONDS = 60
_RETRYING_GRACE_SECONDS = 120


@dataclass(frozen=True)
class Trouble:
    """A listener or job of the running service that is not at work."""

    job: str
    reason: str
    is_stopped: bool
    since: float

    @property
    def is_lasting(self) -> bool:
        """More than a dropped connection, which mends itself."""
        return self.is_stopped or time.time() - self.since > _RETRYING_GRACE_SECONDS


@contextmanager
def sole_service(home: Path) -> Iterator[None]:
    lock = FileLock(home / _LOCK_NAME)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(timeout=1)  # Long enough to outlast another process's `is_running`.
        write_private(home / _HEARTBEAT_NAME, b"[]")
        (home / _STARTED_NAME).touch(mode=0o600)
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


def started_at(home: Path) -> int | None:
    """Differs after each start."""
    path = home / _STARTED_NAME
    return path.stat().st_mtime_ns if path.exists() else None


async def keep_beating(home: Path, failures: Mapping[str, JobFailure]) -> None:
    """The file's time says that the service is not hung, and its content what has failed."""
    path = home / _HEARTBEAT_NAME
    written = troubles(home)

    async def beat() -> None:
        nonlocal written
        since = {each.job: each.since for each in written}
        current = [
            Trouble(job, failure.reason, failure.is_stopped, since.get(job, time.time()))
            for job, failure in failures.items()
        ]
        if current != written:
            await asyncio.to_thread(write_private, path, json.dumps(list(map(asdict, current))).encode())
            written = current
        path.touch(mode=0o600)

    await every(_BEAT_SECONDS, beat)


def is_alive(home: Path) -> bool:
    """Running, and not hung."""
    beat = home / _HEARTBEAT_NAME
    return is_running(home) and beat.exists() and time.time() - beat.stat().st_mtime < _HUNG_AFTER_SECONDS


def troubles(home: Path) -> list[Trouble]:
    try:
        return [Trouble(**each) for each in json.loads((home / _HEARTBEAT_NAME).read_bytes())]
    except (OSError, ValueError):
        return []
