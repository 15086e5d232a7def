"""Whether the assistant is at work on a reply, as far as the store shows."""

from pathlib import PureWindowsPath

from botcmds.openclaw.stores.base import Entry, Store


def is_running(entry: Entry) -> bool:
    return entry.raw.get("status") == "running"


def is_locked(store: Store, entry: Entry) -> bool:
    """Older releases record no status, but hold a lock beside the transcript during a run."""
    # Only the name: the gateway may see that folder under another path, with either kind of slash.
    names = (PureWindowsPath(str(entry.raw.get("sessionFile"))).name, f"{entry.raw.get('sessionId')}.jsonl")
    return any((store.path.parent / f"{name}.lock").exists() for name in names)


def is_answering(store: Store, entry: Entry) -> bool:
    """A run is under way, or its reply has yet to reach the platform."""
    return is_running(entry) or is_locked(store, entry) or bool(entry.raw.get("pendingFinalDelivery"))
