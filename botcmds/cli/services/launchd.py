"""A launchd agent, for macOS."""

import plistlib
import time
from pathlib import Path

from botcmds.cli.services.service import MARK, RESTART_SECONDS, Service

_UNLOAD_SECONDS = 30


class Launchd(Service):
    @property
    def path(self) -> Path:
        return Path(self.env.get("HOME") or Path.home(), "Library", "LaunchAgents", f"{self.name}.plist")

    def definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "Comment": MARK,
                "ProgramArguments": self.arguments,
                "RunAtLoad": True,
                "KeepAlive": True,
                "ThrottleInterval": RESTART_SECONDS,
                # Otherwise launchd throttles its processor and disk time, while someone waits for a reply.
                "ProcessType": "Interactive",
            }
        )

    def is_usable(self) -> bool:
        """The domain exists only while the user is logged in at the screen."""
        return self._succeeds("launchctl", "print", self._domain)

    @property
    def _domain(self) -> str:
        return f"gui/{self.home.stat().st_uid}"

    @property
    def _target(self) -> str:
        return f"{self._domain}/{self.name}"

    def _start(self) -> None:
        self._stop()
        self._call("launchctl", "enable", self._target)
        self._call("launchctl", "bootstrap", self._domain, str(self.path))

    def _stop(self) -> None:
        self._succeeds("launchctl", "bootout", self._target)
        # That returns before the agent is gone, and until then it cannot be loaded again.
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while self._succeeds("launchctl", "print", self._target) and time.monotonic() < deadline:
            time.sleep(0.2)
