"""The three services' definitions, read back as their managers would read them."""

import asyncio
import os
import plistlib
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from botcmds.base.reply import Problem
from botcmds.cli import upgrade_watch
from botcmds.cli.services.launchd import Launchd
from botcmds.cli.services.systemd import Systemd
from botcmds.cli.services.windows import WindowsTask

AWKWARD = "家 & <50%> $HOME"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="the stand-ins are shell scripts")


def stand_in(folder, name, script):
    """Gives the environment in which it is found. It notes its arguments in `calls`."""
    (folder / name).write_text(f'#!/bin/sh\necho "$*" >>"$HOME/calls"\n{script}\n', encoding="utf-8")
    (folder / name).chmod(0o755)
    return {"HOME": str(folder), "PATH": str(folder)}


def verbs(folder):
    return [line.split()[0] for line in (folder / "calls").read_text(encoding="utf-8").splitlines()]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit_and_reads_the_paths_as_meant(tmp_path, monkeypatch):
    (home := tmp_path / AWKWARD).mkdir()
    (python := home / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    service = Systemd(home, {})
    (unit := tmp_path / "botcmds.service").write_bytes(service.definition())
    env = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": os.environ["PATH"]}

    def verify():
        command = ["systemd-analyze", "--user", "verify", unit]
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
        return done.returncode, done.stderr

    assert verify() == (0, "")
    assert "<50%%> $$HOME" in unit.read_text(encoding="utf-8")
    python.unlink()
    assert "not executable" in verify()[1]


@posix_only
def test_a_managers_refusal_is_quoted(tmp_path):
    service = Systemd(tmp_path, stand_in(tmp_path, "systemctl", "echo 'Unit is masked' >&2; exit 1"))
    assert not service.is_usable()
    with pytest.raises(Problem, match="daemon-reload failed: Unit is masked"):
        service.install()


@posix_only
def test_the_launch_agent(tmp_path):
    (home := tmp_path / AWKWARD).mkdir()
    service = Launchd(home, stand_in(tmp_path, "launchctl", '[ "$1" != print ]'))
    service.install()
    agent = plistlib.loads(service.path.read_bytes())
    assert agent["ProgramArguments"][-3:] == ["run", "--service", str(home)]
    assert (agent["Label"], agent["KeepAlive"], service.is_installed()) == (service.path.stem, True, True)
    assert verbs(tmp_path) == ["bootout", "print", "enable", "bootstrap"]


@posix_only
def test_the_windows_task(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", r"C:\Users\李 & Co\Scripts\python.exe")
    env = stand_in(tmp_path, "schtasks", "") | {"USERDOMAIN": "PC", "USERNAME": "李"}
    service = WindowsTask(tmp_path / AWKWARD, env)
    service.install()
    task = ElementTree.parse(service.path)
    assert task.findtext(".//{*}Command") == r'"C:\Users\李 & Co\Scripts\pythonw.exe"'
    assert task.findtext(".//{*}Arguments").endswith(f'run --service "{tmp_path / AWKWARD}"')
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") == "PC\\李"
    service.remove()
    assert verbs(tmp_path) == ["/End", "/Create", "/Run", "/Query", "/Query", "/End", "/Delete"]
    assert not service.is_installed()


async def test_an_upgrade_counts_once_the_installer_has_finished(monkeypatch):
    records = ["old", "old", None, None, "half", "new", "new", "unread"]
    monkeypatch.setattr(upgrade_watch, "installed_files", lambda: records.pop(0))
    monkeypatch.setattr(upgrade_watch, "_LOOK_SECONDS", 0)
    await asyncio.wait_for(upgrade_watch.until_upgraded(), 30)
    assert records == ["unread"]
