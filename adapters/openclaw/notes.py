"""The copy of each chat's pins that the plugin reads while botcmds is stopped or slow."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from botcmds.base.files import write_private
from botcmds.base.i18n import t
from botcmds.base.reply import Problem
from botcmds.openclaw.locations import Locations
from botcmds.openclaw.view import View

from .layout import endpoint_file

log = logging.getLogger(__name__)


def notes_file(locations: Locations) -> Path:
    return endpoint_file(locations).with_name("botcmds.pins.json")


def publish_notes(view: View, notes: Mapping[str, str]) -> None:
    """If it cannot be written it is removed, as an older copy may hold a forgotten pin."""
    path, content = notes_file(view.locations), json.dumps(notes).encode()
    with suppress(OSError):
        if path.read_bytes() == content:
            return None
    try:
        if notes:
            return write_private(path, content)
    except OSError as error:
        log.warning("The plugin's copy of the pins cannot be written: %s", error)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise Problem(
            t("I cannot delete `{path}`: {reason}", path=path.name, reason=error.strerror)
        ) from None
