"""How long OpenClaw's maintenance keeps a silent conversation. Pure."""

import re
from typing import Any

from botcmds.base.durations import DAY_MINUTES, MINUTE
from botcmds.openclaw.config.load import dig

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
