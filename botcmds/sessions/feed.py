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
_TURNS_FOLLOWED = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Contents:
    stamps: dict[str, int] = field(default_factory=dict)
    progress: dict[str, object] = field(default_factory=dict)
    """Of the latest conversations, as neither a reply nor a compaction moves a stamp."""

    def changed_since(self, before: "_Contents") -> dict[str, int]:
        stamps = self.stamps
        went_on = (key for key, now in self.progress.items() if before.progress.get(key) != now)
        changed = {key: at for key, at in stamps.items() if before.stamps.get(key) != at}
        return changed | {key: stamps[key] for key in went_on if key in stamps}


@dataclass
class _Scan:
    signature: object = None
    contents: _Contents = field(default_factory=_Contents)
    next_at: float = 0
    has_failed: bool = False


class ChangeFeed:
    """Scans a store only if it changed, once for all subscribers, and the larger it is the less often."""

    def __init__(self) -> None:
        self._scans: dict[Path, _Scan] = {}

    def subscribe(self) -> Changes:
        told: dict[Path, _Contents] = {}

        async def changes(view: View) -> dict[str, tuple[Store, int]]:
            changed: dict[str, tuple[Store, int]] = {}
            for store in stores(view):
                contents, before = await self._contents(store), told.get(store.path, _Contents())
                if contents is not before:
                    changed |= {key: (store, at) for key, at in contents.changed_since(before).items()}
                    told[store.path] = contents
            return changed

        return changes

    async def _contents(self, store: Store) -> _Contents:
        """As of the last scan that succeeded."""
        scan = self._scans.setdefault(store.path, _Scan())
        started, signature = time.monotonic(), store.signature()
        if signature != scan.signature and started >= scan.next_at:
            scan.next_at = started + _LONGEST_PAUSE_SECONDS  # No other subscriber scans meanwhile.
            try:
                scan.contents = await asyncio.to_thread(_read, store)
                scan.signature, scan.has_failed = signature, False
            except Problem as problem:
                if not scan.has_failed:
                    log.warning("Changes in %s go unnoticed until it can be read: %s", store.path, problem)
                scan.has_failed = True
            pause = (time.monotonic() - started) / _SHARE_OF_A_CORE
            scan.next_at = started + min(pause, _LONGEST_PAUSE_SECONDS)
        return scan.contents


def _read(store: Store) -> _Contents:
    stamps, latest = store.stamps(), store.many([key for _, key in store.recent(None, _TURNS_FOLLOWED)])
    return _Contents(stamps, {key: (entry.compactions, entry.total_tokens) for key, entry in latest})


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
