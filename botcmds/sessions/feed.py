"""Noticing which conversations have changed, by watching OpenClaw's stores."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from botcmds.base.reply import Problem
from botcmds.openclaw.stores.base import Store
from botcmds.openclaw.view import View

_SHARE_OF_A_CORE = 0.005
_LONGEST_PAUSE_SECONDS = 20


@dataclass
class _Seen:
    signature: object = None
    stamps: dict[str, int] = field(default_factory=dict)
    next_look: float = 0


class ChangeFeed:
    """Looks only at a store that changed, and the larger it is the less often."""

    def __init__(self) -> None:
        self._seen: dict[Path, _Seen] = {}

    async def changes(self, view: View) -> list[tuple[Store, str, int]]:
        """Each key whose stamp is new since the last call, so at first all. Skips an unreadable store."""
        changed = []
        for store in stores(view):
            seen = self._seen.setdefault(store.path, _Seen())
            started, signature = time.monotonic(), store.signature()
            if signature == seen.signature or started < seen.next_look:
                continue
            try:
                stamps = await asyncio.to_thread(store.stamps)
            except Problem:
                continue
            changed += [(store, key, stamp) for key, stamp in stamps.items() if seen.stamps.get(key) != stamp]
            pause = min((time.monotonic() - started) / _SHARE_OF_A_CORE, _LONGEST_PAUSE_SECONDS)
            self._seen[store.path] = _Seen(signature, stamps, started + pause)
        return changed


def stores(view: View) -> list[Store]:
    """Every agent's, and one that agents share only once."""
    found = {}
    for agent in view.agents():
        with suppress(Problem):
            store = view.store(agent)
            found[store.path] = store
    return list(found.values())
