"""What must outlive botcmds' database: which ids were given out, and which pins were forgotten.

It lies in OpenClaw's state folder, so a restored database or a second botcmds home reads the same one.
It holds no text of any pin.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.features.pins.pin import Pin
from botcmds.openclaw.locations import Locations


def registry_path(locations: Locations) -> Path:
    return locations.state / "botcmds" / "pins.json"


@dataclass
class Registry:
    newest: int = 0
    forgotten: dict[str, bool] = field(default_factory=dict)
    """By a pin's id and day. False records an undo, which an older database must follow too."""
    files: list[str] = field(default_factory=list)
    """Every memory file that has held a pin."""

    @classmethod
    def read(cls, locations: Locations) -> Self:
        path = registry_path(locations)
        try:
            return cls(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, TypeError) as error:
            raise Problem(
                t("I cannot read my list of forgotten pins: {reason}", reason=type(error).__name__),
                t("The owner can restore that file, or delete it to start a new list."),
                private=t("File: `{path}`", path=path),
                finding="pins-registry",
            ) from None

    def write(self, locations: Locations) -> None:
        path = registry_path(locations)
        try:
            write_private(path, json.dumps(asdict(self)).encode())
        except OSError as error:
            raise Problem(
                t(
                    "I cannot change `{file}`, so I did nothing: {reason}",
                    file=path.name,
                    reason=error.strerror,
                ),
                private=t("File: `{path}`", path=path),
                finding="pins-registry",
            ) from None

    def is_forgotten(self, pin_id: int, day: str) -> bool | None:
        """None if it never was."""
        return self.forgotten.get(f"{pin_id} {day}")

    def knows(self, pin: Pin) -> bool:
        is_noted = pin.is_live or self.is_forgotten(pin.id, pin.day) is not None
        return is_noted and pin.id <= self.newest and pin.file in ("", *self.files)

    def note(self, pin: Pin) -> None:
        self.newest = max(self.newest, pin.id)
        if not pin.is_live or self.is_forgotten(pin.id, pin.day):
            self.forgotten[f"{pin.id} {pin.day}"] = not pin.is_live
        if pin.file and pin.file not in self.files:
            self.files.append(pin.file)
