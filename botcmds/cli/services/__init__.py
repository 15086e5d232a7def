"""`botcmds run` as a service of the user's own, under whichever manager this system has."""

import sys
from collections.abc import Mapping
from pathlib import Path

from botcmds.cli.services.launchd import Launchd
from botcmds.cli.services.service import Service
from botcmds.cli.services.systemd import Systemd
from botcmds.cli.services.windows import WindowsTask


def service_for(home: Path, env: Mapping[str, str]) -> Service:
    kinds: dict[str, type[Service]] = {"darwin": Launchd, "win32": WindowsTask}
    return kinds.get(sys.platform, Systemd)(home, env)
