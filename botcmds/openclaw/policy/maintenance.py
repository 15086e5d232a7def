"""How long OpenClaw's maintenance keeps a silent conversation. Pure."""

import re
from typing import Any

from botcmds.base.durations import DAY_MINUTES, MINUTE
from botcmds.openclaw.channels.keys import GLOBAL_KEY, THREAD_MARK, is_room
from botcmds.openclaw.config.load import dig
from botcmds.openclaw.releases import ReleaseTraits
from botcmds.openclaw.stores.base import Entry

PRUNE_AFTER = ("session", "maintenance", "pruneAfter")
_DEFAULT_MINUTES = 30 * DAY_MINUTES
_UNIT_MINUTES = {"ms": 1 / MINUTE, "s": 1 / 60, "m": 1, "h": 60, "d": DAY_MINUTES, "": DAY_MINUTES}
_AMOUNT = r"(\d+(?:\.\d+)?)(ms|[smhd]|$)"


def prune_minutes(config: dict[str, Any]) -> int:
    """A bare number counts days."""
    written = str(dig(config, *PRUNE_AFTER)).strip().lower()
    if not re.fullmatch(f"(?:{_AMOUNT})+", written):
        return _DEFAULT_MINUTES
    return round(sum(float(amount) * _UNIT_MINUTES[unit] for amount, unit in re.findall(_AMOUNT, written)))


def pruned_at(traits: ReleaseTraits, config: dict[str, Any], key: str, entry: Entry) -> int | None:
    """From then on, any other chat's message removes this conversation. None if it is left alone."""
    mode = dig(config, "session", "maintenance", "mode") or traits.maintenance_mode
    is_spared = _kind_of(key) not in traits.pruned_chats
    minutes = prune_minutes(config)
    return (
        None
        if is_spared or mode != "enforce" or not (minutes and entry.updated_at)
        else entry.updated_at + minutes * MINUTE + 1
    )


def _kind_of(key: str) -> str:
    if is_room(key) or THREAD_MARK in key:
        return "room"
    return "main" if key == GLOBAL_KEY or key.split(":")[2:] == ["main"] else "direct"
