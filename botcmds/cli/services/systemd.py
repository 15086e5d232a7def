"""A systemd user unit."""

import os
from contextlib import suppress
from pathlib import Path

from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.base.text import Text
from botcmds.cli.services.service import MARK, RESTART_SECONDS, Service

_SYSTEMCTL = ("systemctl", "--user")
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%"})


class Systemd(Service):
    @property
    def path(self) -> Path:
        config = self.env.get("XDG_CONFIG_HOME") or Path(self.env.get("HOME") or Path.home(), ".config")
        return Path(config, "systemd", "user", f"{self.name}.service")

    def definition(self) -> bytes:
        program, *arguments = self.arguments
        # systemd expands variables in the arguments, but not in the program's path.
        words = [program, *(each.replace("$", "$$") for each in arguments)]
        lines = [
            f"# {MARK}, which replaces this file. Add to it with: systemctl --user edit {self.name}",
            "[Unit]",
            "Description=botcmds, chat commands for OpenClaw",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            "ExecStart=" + " ".join(f'"{word.translate(_ESCAPES)}"' for word in words),
            "Restart=always",
            f"RestartSec={RESTART_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def is_usable(self) -> bool:
        return self._succeeds(*_SYSTEMCTL, "show-environment")

    def caveats(self) -> list[Text]:
        with suppress(Problem):
            if "Linger=no" in self._call(
                "loginctl", "show-user", str(self.path.stat().st_uid), "-p", "Linger"
            ):
                return [t("It stops when you log out. To keep it running: `loginctl enable-linger`")]
        return []

    def remove(self) -> None:
        super().remove()
        # Where systemd could not be reached, the link that enabled the unit is still there.
        (self.path.parent / "default.target.wants" / self.path.name).unlink(missing_ok=True)
        self._succeeds(*_SYSTEMCTL, "daemon-reload")

    def _start(self) -> None:
        self._call(*_SYSTEMCTL, "daemon-reload")
        self._call(*_SYSTEMCTL, "enable", self.path.name)
        self._call(*_SYSTEMCTL, "restart", self.path.name)

    def _stop(self) -> None:
        self._call(*_SYSTEMCTL, "disable", "--now", self.path.name)
