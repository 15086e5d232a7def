"""A stand-in for `systemctl --user`. It runs a unit's command with none of the shell's variables."""

import contextlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

import psutil


@contextlib.contextmanager
def service_manager(home):
    """Gives the folder to put on PATH. What it has started is ended afterwards."""
    folder = home / "manager"
    folder.mkdir(exist_ok=True)
    script = folder / "systemctl"
    script.write_text(
        f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", __file__])} "$@"\n', encoding="utf-8"
    )
    script.chmod(0o755)
    try:
        yield folder
    finally:
        _stop(home)


def service_process(home):
    with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
        pid, created = (home / "manager" / "pid").read_text(encoding="utf-8").split()
        process = psutil.Process(int(pid))
        if str(process.create_time()) == created and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def units(home):
    return list((home / ".config" / "systemd" / "user").glob("*.service"))


def restart(home):
    """As after a reboot."""
    _stop(home)
    (unit,) = units(home)
    line = next(
        each for each in unit.read_text(encoding="utf-8").splitlines() if each.startswith("ExecStart=")
    )
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = shlex.split(line.removeprefix("ExecStart="))
    process = psutil.Popen(command, env={"HOME": str(home)}, cwd=home, start_new_session=True, **quiet)
    (home / "manager" / "pid").write_text(f"{process.pid} {process.create_time()}", encoding="utf-8")


def _stop(home):
    if process := service_process(home):
        process.terminate()
        while service_process(home):
            psutil.wait_procs([process], 0.05)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--user", "restart", _]:
            restart(Path(os.environ["HOME"]))
        case ["--user", "disable", "--now", _]:
            _stop(Path(os.environ["HOME"]))
        case ["--user", "show-environment" | "daemon-reload"] | ["--user", "enable", _]:
            pass
        case _:
            sys.exit("Unknown command")
