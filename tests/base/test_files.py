import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from botcmds.base import files
from botcmds.base.files import ChangedMeanwhile, locked, remove_file, replace_file, write_private

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and symlinks")


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "我的 工作区" / "MEMORY.md"
    path.parent.mkdir()
    path.write_bytes(b"old\r\n")
    return path


def folder_of(path):
    return {entry.name: entry.read_bytes() for entry in path.parent.iterdir()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def before_each_sync(monkeypatch, action):
    sync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda descriptor: (action(descriptor), sync(descriptor)))


def test_replace_remove_and_create(path):
    replace_file(path, b"a\nb\r\n\x1a", expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": b"a\nb\r\n\x1a"}
    remove_file(path, expected=b"a\nb\r\n\x1a")
    assert folder_of(path) == {}
    replace_file(path, b"", expected=None)
    assert folder_of(path) == {"MEMORY.md": b""}


@pytest.mark.parametrize("expected", [None, b"", b"old\n"])
def test_other_content_is_left_alone(path, expected):
    with pytest.raises(ChangedMeanwhile):
        replace_file(path, b"new", expected=expected)
    with pytest.raises(ChangedMeanwhile):
        remove_file(path, expected=expected or b"")
    assert folder_of(path) == {"MEMORY.md": b"old\r\n"}


def test_a_deleted_file_is_not_brought_back(path):
    path.unlink()
    with pytest.raises(ChangedMeanwhile):
        replace_file(path, b"new", expected=b"")
    assert folder_of(path) == {}


def test_a_save_during_the_write_is_noticed(path, monkeypatch):
    before_each_sync(monkeypatch, lambda _: path.write_bytes(b"theirs"))
    with pytest.raises(ChangedMeanwhile):
        replace_file(path, b"new", expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": b"theirs"}


def test_a_full_disk_changes_nothing(path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    before_each_sync(monkeypatch, fail)
    with pytest.raises(OSError, match="No space"):
        replace_file(path, b"new", expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": b"old\r\n"}


def test_a_read_only_file_is_refused(path):
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        replace_file(path, b"new", expected=b"old\r\n")
    with pytest.raises(PermissionError, match="read-only"):
        remove_file(path, expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": b"old\r\n"}


@posix_only
def test_data_is_synced_before_the_replace_and_the_folder_after(path, monkeypatch):
    synced = []
    before_each_sync(monkeypatch, lambda fd: synced.append((os.fstat(fd).st_ino, path.read_bytes())))
    replace_file(path, b"new", expected=b"old\r\n")
    assert synced == [(path.stat().st_ino, b"old\r\n"), (path.parent.stat().st_ino, b"new")]


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
def test_mode_and_owner_stay(path, mode):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(mode)
    replace_file(path, b"new", expected=b"old\r\n")
    assert (mode_of(path), path.stat().st_uid, path.stat().st_gid) == (mode, *owner)


@posix_only
def test_a_symlink_stays_a_symlink(path, tmp_path):
    link = tmp_path / "link.md"
    link.symlink_to(path.relative_to(tmp_path))
    remove_file(link, expected=b"old\r\n")
    replace_file(link, b"first", expected=None)
    replace_file(link, b"second", expected=b"first")
    assert link.is_symlink()
    assert folder_of(path) == {"MEMORY.md": b"second"}


@posix_only
def test_a_private_file_is_private_from_the_start(path, monkeypatch):
    path.chmod(0o644)
    modes = []
    real_open = os.open

    def watch(name, flags, mode=0o777):
        if flags & os.O_CREAT:
            modes.append(mode)
        return real_open(name, flags, mode)

    monkeypatch.setattr(os, "open", watch)
    fresh = path.parent / "new" / "secret"
    for secret in (path, fresh):
        write_private(secret, b"token")
        assert (secret.read_bytes(), mode_of(secret)) == (b"token", 0o600)
    assert modes == [0o600, 0o600]
    assert mode_of(fresh.parent) == 0o700


def test_temp_files_of_killed_writers_are_cleared(path):
    dies_before_replace = (
        "import os, sys; from botcmds.base.files import replace_file\n"
        "os.replace = lambda *_: os._exit(9)\n"
        "replace_file(sys.argv[1], b'lost', expected=b'old\\r\\n')"
    )
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", dies_before_replace, path]).returncode == 9
    assert len(folder_of(path)) == 3
    replace_file(path, b"new", expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": b"new"}


def test_unlocked_private_writers_do_not_trip_each_other(path):
    secrets = [bytes([number]) * 1000 for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda secret: write_private(path, secret), secrets))
    assert list(folder_of(path)) == ["MEMORY.md"]
    assert path.read_bytes() in secrets


@pytest.mark.parametrize(("busy_times", "content"), [(2, b"new"), (99, b"old\r\n")])
def test_a_windows_sharing_violation_is_retried_briefly(path, monkeypatch, busy_times, content):
    busy = PermissionError(13, "in use")
    busy.winerror = 32
    pauses = []
    real_replace = os.replace

    def replace(source, target):
        if len(pauses) < busy_times:
            raise busy
        real_replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    monkeypatch.setattr(files.time, "sleep", pauses.append)
    if content == b"new":
        replace_file(path, b"new", expected=b"old\r\n")
    else:
        with pytest.raises(PermissionError, match="in use"):
            replace_file(path, b"new", expected=b"old\r\n")
    assert folder_of(path) == {"MEMORY.md": content}
    assert 0 < sum(pauses) < 1


def test_locked_processes_and_threads_lose_nothing(path, tmp_path):
    appends = (
        "import sys; from pathlib import Path; from concurrent.futures import ThreadPoolExecutor\n"
        "from botcmds.base.files import locked, replace_file\n"
        "path, locks = map(Path, sys.argv[1:])\n"
        "def append(_):\n"
        "    with locked(path, locks):\n"
        "        old = path.read_bytes()\n"
        "        replace_file(path, old + b'x', expected=old)\n"
        "list(ThreadPoolExecutor(4).map(append, range(20)))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", appends, path, tmp_path / "locks"]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert folder_of(path) == {"MEMORY.md": b"old\r\n" + b"x" * 60}


@posix_only
def test_a_symlink_shares_the_lock_of_its_target(path, tmp_path, monkeypatch):
    monkeypatch.setattr("botcmds.base.files.LOCK_TIMEOUT_SECONDS", 0)
    link = tmp_path / "link.md"
    link.symlink_to(path)

    def take():
        with locked(link, tmp_path / "locks"):
            pass

    with locked(path, tmp_path / "locks"), ThreadPoolExecutor() as pool, pytest.raises(TimeoutError):
        pool.submit(take).result()
