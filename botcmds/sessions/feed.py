"""Noticing which conversations have changed, by watching OpenClaw's stores."""

import asyncio
import logging
import time
from dataclasses import dataclass, field
from pathlib import Path

from botcmds.base.reply import Problem
from botcmds.core.feature import Changes
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.view import View

_SHARE_OF_A_CORE = 0.005
_LONGEST_PAUSE_SECONDS = 20

log = logging.getLogger(__name__)


@dataclass
class _Scan:
    signature: object = None
    stamps: dict[str, int] = field(default_factory=dict)
    next_at: float = 0
    has_failed: bool = False


class ChangeFeed:
    """Scans a store only if it changed, once for all subscribers, and the larger it is the less often."""

    def __init__(self) -> None:
        self._scans: dict[Path, _Scan] = {}

    def subscribe(self) -> Changes:
        told: dict[Path, dict[str, int]] = {}

        async def changes(view: View) -> dict[str, tuple[Store, int]]:
            changed: dict[str, tuple[Store, int]] = {}
            for store in stores(view):
                stamps, before = await self._stamps(store), told.get(store.path, {})
                if stamps is not before:
                    changed |= {key: (store, at) for key, at in stamps.items() if before.get(key) != at}
                    told[store.path] = stamps
            return changed

        return changes

    async def _stamps(self, store: Store) -> dict[str, int]:
        """As of the last scan that succeeded."""
        scan = self._scans.setdefault(store.path, _Scan())
        started, signature = time.monotonic(), store.signature()
        if signature != scan.signature and started >= scan.next_at:
            scan.next_at = started + _LONGEST_PAUSE_SECONDS  # No other subscriber scans meanwhile.
            try:
                scan.stamps = await asyncio.to_thread(store.stamps)
                scan.signature, scan.has_failed = signature, False
            except Problem as problem:
                if not scan.has_failed:
                    log.warning("Changes in %s go unnoticed until it can be read: %s", store.path, problem)
                scan.has_failed = True
            pause = (time.monotonic() - started) / _SHARE_OF_A_CORE
            scan.next_at = started + min(pause, _LONGEST_PAUSE_SECONDS)
        return scan.stamps


def stores(view: View) -> list[Store]:
    """Every agent's, and one that agents share only once."""
    found = {}
    for agent in view.agents():
        try:
            store = view.store(agent)
            found[store.path] = store
        except Problem as problem:
            log.debug("The store of agent %s is skipped: %s", agent, problem)
    return list(found.values())
