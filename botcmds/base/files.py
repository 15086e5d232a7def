"""Writes that never leave a file half written, and never overwrite what someone else just saved."""

import errno
import functools
import hashlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK_TIMEOUT_SECONDS = 30
_OWNER_ONLY = 0o600
_POSIX_ACL = "system.posix_acl_access"
# Access denied, sharing violation, lock violation: an editor or a virus scanner has the file open.
_WINDOWS_BUSY = (5, 32, 33)
_BUSY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4)


class ChangedMeanwhile(Exception):
    """The file no longer holds what the caller read. Nothing was written."""


def replace_file(path: Path, data: bytes, *, expected: bytes | None) -> None:
    """Atomically and durably put `data` in a file that still holds `expected` (None: does not exist)."""
    target = os.path.realpath(path)
    _write(target, data, private=False, check=lambda: _require_content(target, expected))


def remove_file(path: Path, *, expected: bytes) -> None:
    """Remove a file that still holds `expected`. A symlink stays, and its target goes."""
    target = os.path.realpath(path)
    _stat_writable(target)

    def remove() -> None:
        _require_content(target, expected)
        os.unlink(target)

    _retry_while_busy(remove)
    _sync_folder(os.path.dirname(target))


def write_private(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read. On Windows it takes its folder's access list."""
    target = os.path.realpath(path)
    os.makedirs(os.path.dirname(target), mode=0o700, exist_ok=True)
    # Being overtaken by another writer is the same as having written just before it.
    with suppress(ChangedMeanwhile):
        _write(target, data, private=True, check=lambda: None)


@contextmanager
def locked(path: Path, lock_dir: Path) -> Iterator[None]:
    """Keep other botcmds processes and threads off `path`. Raises TimeoutError if they hold on to it."""
    from filelock import FileLock  # Slow to import, and commands that only read never need it.

    lock = FileLock(lock_dir / f"{_digest(os.path.normcase(os.path.realpath(path)))}.lock")
    with lock.acquire(timeout=LOCK_TIMEOUT_SECONDS, poll_interval=0.01):
        yield


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _write(target: str, data: bytes, *, private: bool, check: Callable[[], None]) -> None:
    original = _stat_writable(target)
    folder, name = os.path.split(target)
    prefix = f".botcmds-{_digest(name)}-"
    earlier_temps = [entry for entry in os.listdir(folder) if entry.startswith(prefix)]
    temp = os.path.join(folder, f"{prefix}{os.urandom(6).hex()}.tmp")
    mode = _OWNER_ONLY if private or original else 0o666

    def replace() -> None:
        check()
        os.replace(temp, target)

    try:
        with open(temp, "xb", opener=functools.partial(os.open, mode=mode)) as file:
            if original:
                _copy_owner(original, file.fileno())
                if not private:
                    _copy_permissions(target, original, file.fileno())
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        try:
            _retry_while_busy(replace)
        except FileNotFoundError:
            if os.path.exists(target):  # a writer that finished first cleared our temp file away
                raise ChangedMeanwhile(target) from None
            raise
    except BaseException:
        _discard(temp)
        raise
    _sync_folder(folder)
    # Whoever made these was killed, or started from the content that has just been replaced.
    for entry in earlier_temps:
        _discard(os.path.join(folder, entry))


def _stat_writable(target: str) -> os.stat_result | None:
    """A rename ignores the file's own mode, so read-only has to be honoured here."""
    try:
        status = os.stat(target)
    except FileNotFoundError:
        return None
    if not status.st_mode & stat.S_IWUSR or not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", target)
    return status


def _require_content(target: str, expected: bytes | None) -> None:
    try:
        with open(target, "rb", buffering=0) as file:
            found = file.read()
    except FileNotFoundError:
        found = None
    if found != expected:
        raise ChangedMeanwhile(target)


def _owner(status: os.stat_result) -> tuple[int, int]:
    return status.st_uid, status.st_gid


def _copy_owner(original: os.stat_result, descriptor: int) -> None:
    if sys.platform != "win32" and _owner(os.fstat(descriptor)) != _owner(original):
        # Two calls, so that the group is still set where changing the owner is not allowed.
        for user, group in ((-1, original.st_gid), (original.st_uid, -1)):
            with suppress(OSError):
                os.fchown(descriptor, user, group)


def _copy_permissions(target: str, original: os.stat_result, descriptor: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # most files have no access list
            os.setxattr(descriptor, _POSIX_ACL, os.getxattr(target, _POSIX_ACL))
    # Mounts with one fixed mode refuse chmod, and do not need it.
    if sys.platform != "win32" and os.fstat(descriptor).st_mode != original.st_mode:
        os.fchmod(descriptor, stat.S_IMODE(original.st_mode))


def _retry_while_busy(action: Callable[[], None]) -> None:
    for pause in _BUSY_PAUSES:
        try:
            return action()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _WINDOWS_BUSY:
                raise
            time.sleep(pause)
    return action()


def _sync_folder(folder: str) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _discard(temp: str) -> None:
    with suppress(OSError):
        os.unlink(temp)
