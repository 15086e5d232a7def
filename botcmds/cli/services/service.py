"""What the three service managers have in common."""

import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.core.settings import home_of

MARK = "Written by botcmds setup"
RESTART_SECONDS = 5
_PATIENCE_SECONDS = 60


class Service(ABC):
    """Its definition holds no environment, as other users can read it: `run --service` loads that."""

    def __init__(self, home: Path, env: Mapping[str, str]) -> None:
        self.home, self.env = home, env
        # Each home has a service of its own.
        is_usual = home == home_of({})
        self.name = "botcmds" if is_usual else f"botcmds-{sha256(os.fsencode(home)).hexdigest()[:8]}"

    @property
    @abstractmethod
    def path(self) -> Path:
        """Of the definition."""

    @abstractmethod
    def definition(self) -> bytes: ...

    @abstractmethod
    def is_usable(self) -> bool:
        """Whether the manager runs, and takes this user's orders."""

    @abstractmethod
    def _start(self) -> None:
        """Now and at each log-in. One that runs is restarted."""

    @abstractmethod
    def _stop(self) -> None:
        """For good. It may not be running."""

    def caveats(self) -> list[Text]:
        return []

    @property
    def arguments(self) -> list[str]:
        # With -P, a folder named botcmds in the working directory is not taken for the package.
        return [sys.executable, "-P", "-m", "botcmds", "run", "--service", str(self.home)]

    def is_installed(self) -> bool:
        return self.path.is_file() and MARK.encode() in self.path.read_bytes()

    def is_handmade(self) -> bool:
        """Whether the user has made a service of this name, which may hold settings of theirs."""
        return self.path.exists() and not self.is_installed()

    def install(self) -> None:
        write_private(self.path, self.definition())
        self._start()

    def remove(self) -> None:
        if self.is_usable():
            self._stop()
        self.path.unlink()

    def _succeeds(self, *command: str) -> bool:
        try:
            self._call(*command)
        except Problem:
            return False
        return True

    def _call(self, program: str, *arguments: str) -> str:
        try:
            done = subprocess.run(
                [shutil.which(program, path=self.env.get("PATH")) or program, *arguments],
                env=self.env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                # A Windows console program answers in the console's code page.
                encoding="oem" if sys.platform == "win32" else "utf-8",
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
            if done.returncode == 0:
                return done.stdout
            reason = (done.stderr or done.stdout).strip() or str(done.returncode)
        except (OSError, subprocess.TimeoutExpired) as error:
            reason = str(error)
        raise Problem(t("`{job}` failed: {reason}", job=" ".join([program, *arguments]), reason=reason))
